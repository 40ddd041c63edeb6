/* As much of libcuda.so.1 as the engine calls. It checks contexts as a driver does, and hands launches on. */
#include <stdlib.h>
#include <string.h>

enum { SUCCESS = 0, INVALID_VALUE = 1, INVALID_CONTEXT = 201, NOT_FOUND = 500 };

/* The test sets the first two, and reads the third. */
void (*on_launch)(const char *code, unsigned blocks, unsigned threads, void *stream, void **parameters);
int load_status, modules;

static char context;
static __thread int pushed;

static int stream_context(void *stream, void **found) {
  *found = &context;
  return SUCCESS;
}

static int push(void *given) {
  if (given != &context) return INVALID_CONTEXT;
  pushed++;
  return SUCCESS;
}

static int pop(void **popped) {
  if (!pushed) return INVALID_CONTEXT;
  pushed--;
  *popped = &context;
  return SUCCESS;
}

static int synchronise(void) { return pushed ? SUCCESS : INVALID_CONTEXT; }

static int load(void **module, const char *code) {
  if (!pushed) return INVALID_CONTEXT;
  if (load_status) return load_status;
  *module = strdup(code);
  modules++;
  return SUCCESS;
}

static int unload(void *module) {
  if (!pushed) return INVALID_CONTEXT;
  free(module);
  modules--;
  return SUCCESS;
}

static int find(void **function, void *module, const char *name) {
  const char *entry = strstr(module, ".entry ");
  *function = module;
  return entry && strncmp(entry + strlen(".entry "), name, strlen(name)) == 0 ? SUCCESS : NOT_FOUND;
}

static int launch(void *function, unsigned blocks, unsigned blocks_y, unsigned blocks_z, unsigned threads,
                  unsigned threads_y, unsigned threads_z, unsigned shared_bytes, void *stream,
                  void **parameters, void **extra) {
  if (!pushed) return INVALID_CONTEXT;
  if (extra || !blocks || blocks_y * blocks_z * threads_y * threads_z != 1) return INVALID_VALUE;
  on_launch(function, blocks, threads, stream, parameters);
  return SUCCESS;
}

/* cuda-bindings finds every function through this one. */
int cuGetProcAddress_v2(const char *name, void **function, int version, unsigned long flags, int *status) {
  const struct { const char *name; void *function; } table[] = {
      {"cuStreamGetCtx", version < 12050 ? stream_context : NULL}, /* later versions take other arguments */
      {"cuCtxPushCurrent", push},
      {"cuCtxPopCurrent", pop},
      {"cuCtxSynchronize", synchronise},
      {"cuModuleLoadData", load},
      {"cuModuleUnload", unload},
      {"cuModuleGetFunction", find},
      {"cuLaunchKernel", launch},
  };
  *function = NULL;
  for (size_t i = 0; i < sizeof table / sizeof *table; i++)
    if (strcmp(name, table[i].name) == 0) *function = table[i].function;
  return SUCCESS;
}
