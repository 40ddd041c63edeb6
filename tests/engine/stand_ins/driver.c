/* As much of libcuda.so.1 as the engine calls. It hands launches on, and plays XLA's part in finding a stream. */
#include <stdlib.h>
#include <string.h>

enum { SUCCESS = 0, INVALID_VALUE = 1, NOT_INITIALISED = 3, NOT_FOUND = 500 };

/* The test sets these. */
void (*on_launch)(const char *code, unsigned blocks, unsigned threads, void *stream, void **parameters);
int load_status, launch_status;
void *stream;

static int initialised;

void *get_stream(void **request) {
  request[3] = stream;
  return NULL;
}

static int initialise(unsigned flags) {
  initialised = 1;
  return flags ? INVALID_VALUE : SUCCESS;
}

static int load(void **library, const char *code) {
  if (!initialised) return NOT_INITIALISED;
  *library = strdup(code);
  return load_status;
}

static int describe(int *value, int attribute, int device) {
  *value = 64 << 10;
  return attribute == 97 && device == 0 ? SUCCESS : INVALID_VALUE;
}

static int allow(int attribute, int bytes, void *kernel, int device) {
  return attribute == 8 && bytes <= 64 << 10 && device == 0 ? SUCCESS : INVALID_VALUE;
}

static int find(void **kernel, void *library, const char *name) {
  const char *entry = strstr(library, ".entry ");
  *kernel = library;
  return entry && strncmp(entry + strlen(".entry "), name, strlen(name)) == 0 ? SUCCESS : NOT_FOUND;
}

static int launch(void *kernel, unsigned blocks, unsigned blocks_y, unsigned blocks_z, unsigned threads,
                  unsigned threads_y, unsigned threads_z, unsigned shared_bytes, void *stream,
                  void **parameters, void **extra) {
  if (extra || !blocks || blocks_y * blocks_z * threads_y * threads_z != 1) return INVALID_VALUE;
  if (!launch_status) on_launch(kernel, blocks, threads, stream, parameters);
  return launch_status;
}

/* cuda-bindings finds every function through this one. */
int cuGetProcAddress_v2(const char *name, void **function, int version, unsigned long flags, int *status) {
  const struct { const char *name; void *function; } table[] = {
      {"cuGetProcAddress", cuGetProcAddress_v2},
      {"cuInit", initialise},
      {"cuDeviceGetAttribute", describe},
      {"cuKernelSetAttribute", allow},
      {"cuLibraryLoadData", load},
      {"cuLibraryGetKernel", find},
      {"cuLaunchKernel", launch},
  };
  *function = NULL;
  if (status) *status = 0;
  for (size_t i = 0; i < sizeof table / sizeof *table; i++)
    if (strcmp(name, table[i].name) == 0) *function = table[i].function;
  return SUCCESS;
}
