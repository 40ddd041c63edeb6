"""The LLVM text around a CPU kernel: it answers XLA's calls, and deals blocks of members out to threads."""

# The leading fields of the structures in XLA's `c_api.h`, version 0.3, which later versions only extend.
HANDLER = """
%List = type {{ i64, ptr, i64, ptr, ptr }}                 ; size, extension, count, types, buffers
%Frame = type {{ i64, ptr, ptr, ptr, i32, %List, %List }}  ; size, extension, api, context, stage, in, out
%Buffer = type {{ i64, ptr, i32, ptr }}                    ; size, extension, type, data
%Extension = type {{ i64, i32, ptr, ptr }}                 ; size, type, next, metadata
%Metadata = type {{ i64, i64, ptr, i32, i32, i32 }}        ; size, version (size, extension, 0, 3), traits
%Api = type {{ [6 x ptr], [12 x ptr] }}                    ; a header, then XLA's functions
%Request = type {{ i64, ptr, ptr, ptr, ptr }}              ; size, extension, context or error, task, data

; A task may start after the call has returned. So the job is on the heap, its last holder frees it, and only
; a thread that has taken a block may touch the frame.
%Job = type {{ ptr, i64, i64, i64, i64 }}                  ; frame, blocks, taken, finished, holders

declare ptr @calloc(i64, i64)
declare void @free(ptr)
declare i32 @sched_yield()

define internal ptr @buffer(ptr %frame, i64 %side, i64 %k) noinline #0 {{
  %lists = getelementptr %Frame, ptr %frame, i64 0, i32 5
  %list.at = getelementptr %List, ptr %lists, i64 %side, i32 4
  %list = load ptr, ptr %list.at
  %buffer.at = getelementptr ptr, ptr %list, i64 %k
  %buffer = load ptr, ptr %buffer.at
  %data.at = getelementptr %Buffer, ptr %buffer, i64 0, i32 3
  %data = load ptr, ptr %data.at
  ret ptr %data
}}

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

define ptr @handle(ptr %frame) #0 {{
  %extension.at = getelementptr %Frame, ptr %frame, i64 0, i32 1
  %extension = load ptr, ptr %extension.at
  %plain = icmp eq ptr %extension, null
  br i1 %plain, label %execute, label %extended
extended:
  %type.at = getelementptr %Extension, ptr %extension, i64 0, i32 1
  %type = load i32, ptr %type.at
  %asks.version = icmp eq i32 %type, 1
  br i1 %asks.version, label %describe, label %execute
describe:
  %metadata.at = getelementptr %Extension, ptr %extension, i64 0, i32 3
  %metadata = load ptr, ptr %metadata.at
  %version = getelementptr %Metadata, ptr %metadata, i64 0, i32 1
  store {{ i64, ptr, i32, i32, i32 }} {{ i64 24, ptr null, i32 0, i32 3, i32 0 }}, ptr %version
  ret ptr null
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

attributes #0 = {{ nounwind "probe-stack"="inline-asm" "prefer-vector-width"="512" }}
"""
