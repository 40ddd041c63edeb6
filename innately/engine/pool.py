"""The LLVM text that answers a call on a CPU: it deals blocks of members out to the threads of XLA's pool."""

EXECUTE = """
; A task may start after the call has returned. So the job is on the heap, its last holder frees it, and only
; a thread that has taken a block may touch the frame.
%Job = type {{ ptr, i64, i64, i64, i64 }}                  ; frame, blocks, taken, finished, holders

declare ptr @calloc(i64, i64)
declare void @free(ptr)
declare i32 @sched_yield()

define internal void @work(ptr %job) #0 {{
  %frame = load ptr, ptr %job
  %blocks.at = getelementptr %Job, ptr %job, i64 0, i32 1
  %blocks = load i64, ptr %blocks.at
  %taken = getelementptr %Job, ptr %job, i64 0, i32 2
  %finished = getelementptr %Job, ptr %job, i64 0, i32 3
  {flush_denormals}
  br label %take
take:
  %block = atomicrmw add ptr %taken, i64 1 monotonic
  %more = icmp slt i64 %block, %blocks
  br i1 %more, label %run, label %done
run:
  {find_buffers}
  call void @run({arguments}i64 %block)
  atomicrmw add ptr %finished, i64 1 release
  br label %take
done:
  {restore_denormals}
  ret void
}}

define internal void @release(ptr %job) #0 {{
  %holders = getelementptr %Job, ptr %job, i64 0, i32 4
  %before = atomicrmw sub ptr %holders, i64 1 acq_rel
  %last = icmp eq i64 %before, 1
  br i1 %last, label %free, label %done
free:
  call void @free(ptr %job)
  br label %done
done:
  ret void
}}

define internal void @task(ptr %job) #0 {{
  call void @work(ptr %job)
  call void @release(ptr %job)
  ret void
}}

; Ask XLA's pool for one more thread. If it has none, the others do the work.
define internal void @recruit(ptr %frame, ptr %job) #0 {{
  %request = alloca %Request
  %api.at = getelementptr %Frame, ptr %frame, i64 0, i32 2
  %api = load ptr, ptr %api.at
  %context.at = getelementptr %Frame, ptr %frame, i64 0, i32 3
  %context = load ptr, ptr %context.at
  store %Request {{ i64 40, ptr null, ptr null, ptr @task, ptr null }}, ptr %request
  %subject = getelementptr %Request, ptr %request, i64 0, i32 2
  store ptr %context, ptr %subject
  %data = getelementptr %Request, ptr %request, i64 0, i32 4
  store ptr %job, ptr %data
  %schedule.at = getelementptr %Api, ptr %api, i64 0, i32 1, i64 11
  %schedule = load ptr, ptr %schedule.at
  %error = call ptr %schedule(ptr %request)
  %accepted = icmp eq ptr %error, null
  br i1 %accepted, label %done, label %refused
refused:
  store i64 24, ptr %request
  store ptr %error, ptr %subject
  %destroy.at = getelementptr %Api, ptr %api, i64 0, i32 1, i64 2
  %destroy = load ptr, ptr %destroy.at
  call void %destroy(ptr %request)
  call void @release(ptr %job)
  br label %done
done:
  ret void
}}

define internal ptr @execute(ptr %frame) #0 {{
execute:
  %sizes = call ptr @buffer(ptr %frame, i64 0, i64 0)
  %members.32 = load i32, ptr %sizes
  %members = sext i32 %members.32 to i64
  %rounded = add i64 %members, {spare_members}
  %blocks = udiv i64 %rounded, {members_per_block}
  %threads.at = getelementptr i32, ptr %sizes, i64 {threads_place}
  %threads.32 = load i32, ptr %threads.at
  %threads = sext i32 %threads.32 to i64
  %job = call ptr @calloc(i64 5, i64 8)
  store ptr %frame, ptr %job
  %blocks.at = getelementptr %Job, ptr %job, i64 0, i32 1
  store i64 %blocks, ptr %blocks.at
  %finished.at = getelementptr %Job, ptr %job, i64 0, i32 3
  %holders.at = getelementptr %Job, ptr %job, i64 0, i32 4
  store i64 %threads, ptr %holders.at
  br label %start
start:
  %running = phi i64 [ 1, %execute ], [ %one.more, %another ]
  %short = icmp slt i64 %running, %threads
  br i1 %short, label %another, label %share
another:
  call void @recruit(ptr %frame, ptr %job)
  %one.more = add i64 %running, 1
  br label %start
share:
  call void @work(ptr %job)
  br label %wait
wait:
  %finished = load atomic i64, ptr %finished.at acquire, align 8
  %all = icmp eq i64 %finished, %blocks
  br i1 %all, label %done, label %pause
pause:
  call i32 @sched_yield()
  br label %wait
done:
  call void @release(ptr %job)
  ret ptr null
}}
"""
