/* The part of CUDA's driver API and of NVRTC that jetfuse uses, so that building needs no toolkit.
 *
 * Functions have their exact symbol names: cuda.h's macros follow the newest driver, and a higher
 * suffix may take other arguments. A test includes NVIDIA's headers first and compares all this
 * with them. */
#ifndef JF_RUNTIME_CUDA_API_H
#define JF_RUNTIME_CUDA_API_H

#include <stddef.h>

#define CUDA_CONSTANTS(X)                                           \
    X(CUDA_SUCCESS, 0)                                              \
    X(CUDA_ERROR_INVALID_VALUE, 1)                                  \
    X(CUDA_ERROR_OUT_OF_MEMORY, 2)                                  \
    X(CUDA_ERROR_NOT_INITIALIZED, 3)                                \
    X(CUDA_ERROR_STUB_LIBRARY, 34)                                  \
    X(CUDA_ERROR_NO_DEVICE, 100)                                    \
    X(CUDA_ERROR_NOT_READY, 600)                                    \
    X(CUDA_ERROR_ILLEGAL_ADDRESS, 700)                              \
    X(CUDA_ERROR_LAUNCH_TIMEOUT, 702)                               \
    X(CUDA_ERROR_ASSERT, 710)                                       \
    X(CUDA_ERROR_HARDWARE_STACK_ERROR, 714)                         \
    X(CUDA_ERROR_LAUNCH_FAILED, 719)                                \
    X(CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, 803)                       \
    X(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)                 \
    X(CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, 33)                           \
    X(CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID, 34)                        \
    X(CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID, 50)                        \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)             \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)             \
    X(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, 81) \
    X(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97)    \
    X(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, 1)                       \
    X(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, 3)                        \
    X(CU_FUNC_ATTRIBUTE_NUM_REGS, 4)                                \
    X(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8)           \
    X(CU_STREAM_NON_BLOCKING, 1)                                    \
    X(CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, 1)                       \
    X(CU_STREAM_CAPTURE_MODE_RELAXED, 2)                            \
    X(CU_STREAM_CAPTURE_STATUS_NONE, 0)                             \
    X(CU_EVENT_DEFAULT, 0)                                          \
    X(CU_EVENT_DISABLE_TIMING, 2)                                   \
    X(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, 6)     \
    X(NVRTC_SUCCESS, 0)                                             \
    X(NVRTC_ERROR_OUT_OF_MEMORY, 1)                                 \
    X(NVRTC_ERROR_COMPILATION, 6)

typedef struct {
    int id;
    _Alignas(8) int value;
    char rest_of_value[60];
} LaunchAttribute;

typedef struct {
    unsigned grid[3], block[3], shared_bytes;
    struct CUstream_st *stream;
    LaunchAttribute *attributes;
    unsigned attribute_count;
} LaunchConfig;

#ifndef CUDA_VERSION
#define CUDA_ENUMERATOR(name, value) name = (value),
enum { CUDA_CONSTANTS(CUDA_ENUMERATOR) };
#undef CUDA_ENUMERATOR

typedef unsigned CUresult, CUdevice_attribute, CUfunction_attribute, CUstreamCaptureMode,
    CUstreamCaptureStatus, nvrtcResult;
typedef int CUdevice;
typedef unsigned long long CUdeviceptr;
typedef struct CUctx_st *CUcontext;
typedef struct CUmod_st *CUmodule;
typedef struct CUfunc_st *CUfunction;
typedef struct CUstream_st *CUstream;
typedef struct CUevent_st *CUevent;
typedef struct CUgraph_st *CUgraph;
typedef struct CUgraphExec_st *CUgraphExec;
typedef struct NvrtcProgram *nvrtcProgram;
typedef LaunchConfig CUlaunchConfig;
#endif

/* Each returns a CUresult, and is in every driver for CUDA 12.0 or later. */
#define DRIVER_FUNCTIONS(X)                                                    \
    X(cuInit, unsigned)                                                        \
    X(cuDriverGetVersion, int *)                                               \
    X(cuGetErrorString, CUresult, const char **)                               \
    X(cuDeviceGetCount, int *)                                                 \
    X(cuDeviceGet, CUdevice *, int)                                            \
    X(cuDeviceGetName, char *, int, CUdevice)                                  \
    X(cuDeviceGetAttribute, int *, CUdevice_attribute, CUdevice)               \
    X(cuDeviceTotalMem_v2, size_t *, CUdevice)                                 \
    X(cuDevicePrimaryCtxRetain, CUcontext *, CUdevice)                         \
    X(cuDevicePrimaryCtxRelease_v2, CUdevice)                                  \
    X(cuCtxPushCurrent_v2, CUcontext)                                          \
    X(cuCtxPopCurrent_v2, CUcontext *)                                         \
    X(cuMemGetInfo_v2, size_t *, size_t *)                                     \
    X(cuMemAlloc_v2, CUdeviceptr *, size_t)                                    \
    X(cuMemFree_v2, CUdeviceptr)                                               \
    X(cuMemHostAlloc, void **, size_t, unsigned)                               \
    X(cuMemFreeHost, void *)                                                   \
    X(cuMemsetD8Async, CUdeviceptr, unsigned char, size_t, CUstream)           \
    X(cuMemcpyHtoDAsync_v2, CUdeviceptr, const void *, size_t, CUstream)       \
    X(cuMemcpyDtoHAsync_v2, void *, CUdeviceptr, size_t, CUstream)             \
    X(cuMemcpyDtoDAsync_v2, CUdeviceptr, CUdeviceptr, size_t, CUstream)        \
    X(cuStreamCreate, CUstream *, unsigned)                                    \
    X(cuStreamDestroy_v2, CUstream)                                            \
    X(cuStreamQuery, CUstream)                                                 \
    X(cuStreamSynchronize, CUstream)                                           \
    X(cuStreamWaitEvent, CUstream, CUevent, unsigned)                          \
    X(cuStreamIsCapturing, CUstream, CUstreamCaptureStatus *)                  \
    X(cuStreamBeginCapture_v2, CUstream, CUstreamCaptureMode)                  \
    X(cuStreamEndCapture, CUstream, CUgraph *)                                 \
    X(cuThreadExchangeStreamCaptureMode, CUstreamCaptureMode *)                \
    X(cuEventCreate, CUevent *, unsigned)                                      \
    X(cuEventDestroy_v2, CUevent)                                              \
    X(cuEventRecord, CUevent, CUstream)                                        \
    X(cuEventQuery, CUevent)                                                   \
    X(cuEventSynchronize, CUevent)                                             \
    X(cuEventElapsedTime, float *, CUevent, CUevent)                           \
    X(cuModuleLoadData, CUmodule *, const void *)                              \
    X(cuModuleUnload, CUmodule)                                                \
    X(cuModuleGetFunction, CUfunction *, CUmodule, const char *)               \
    X(cuFuncGetAttribute, int *, CUfunction_attribute, CUfunction)             \
    X(cuFuncSetAttribute, CUfunction, CUfunction_attribute, int)               \
    X(cuLaunchKernelEx, const CUlaunchConfig *, CUfunction, void **, void **)  \
    X(cuGraphInstantiateWithFlags, CUgraphExec *, CUgraph, unsigned long long) \
    X(cuGraphLaunch, CUgraphExec, CUstream)                                    \
    X(cuGraphDestroy, CUgraph)                                                 \
    X(cuGraphExecDestroy, CUgraphExec)

/* Each returns an nvrtcResult. */
#define NVRTC_FUNCTIONS(X)                                                                      \
    X(nvrtcVersion, int *, int *)                                                               \
    X(nvrtcGetNumSupportedArchs, int *)                                                         \
    X(nvrtcGetSupportedArchs, int *)                                                            \
    X(nvrtcCreateProgram, nvrtcProgram *, const char *, const char *, int, const char *const *, \
      const char *const *)                                                                      \
    X(nvrtcDestroyProgram, nvrtcProgram *)                                                      \
    X(nvrtcCompileProgram, nvrtcProgram, int, const char *const *)                              \
    X(nvrtcGetProgramLogSize, nvrtcProgram, size_t *)                                           \
    X(nvrtcGetProgramLog, nvrtcProgram, char *)                                                 \
    X(nvrtcGetCUBINSize, nvrtcProgram, size_t *)                                                \
    X(nvrtcGetCUBIN, nvrtcProgram, char *)                                                      \
    X(nvrtcGetPTXSize, nvrtcProgram, size_t *)                                                  \
    X(nvrtcGetPTX, nvrtcProgram, char *)

#endif
