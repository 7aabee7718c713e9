/* The CUDA calls that the probe makes, declared here so that it builds without a toolkit. Each
 * list drives both the loader and the test that compares it with NVIDIA's headers. Enums are
 * `unsigned` and handles use NVIDIA's struct tags, because only that lets the compiler compare. */
#pragma once
#include <stddef.h>

/* NOLINTBEGIN(bugprone-macro-parentheses) */
typedef unsigned status_code;
typedef unsigned long long device_pointer;

struct CUctx_st;
struct CUmod_st;
struct CUfunc_st;
struct CUstream_st;
struct cublasContext;
struct cudnnContext;
struct cudnnTensorStruct;
struct cudnnFilterStruct;
struct cudnnConvolutionStruct;
struct cudnnActivationStruct;
struct cudnnPoolingStruct;
struct ncclComm;
typedef struct _nvrtcProgram *nvrtc_program; /* NOLINT: NVIDIA's tag */

/* A family's row names its version call and one of these forms; see kernels/protocol.h. */
typedef size_t returns_size_call(void);
typedef int returns_int_call(void);
typedef status_code stores_code_call(int *);
typedef void stores_numbers_call(int *, int *, int *);

/* The suffixes are spelt out: the plain names are the interface from before CUDA 3.2. */
#define DRIVER_CALLS(X)                                                                            \
    X(status_code, cuInit, (unsigned))                                                             \
    X(status_code, cuDriverGetVersion, (int *))                                                    \
    X(status_code, cuDeviceGetCount, (int *))                                                      \
    X(status_code, cuDeviceGet, (int *, int))                                                      \
    X(status_code, cuDeviceGetName, (char *, int, int))                                            \
    X(status_code, cuDeviceGetAttribute, (int *, unsigned, int))                                   \
    X(status_code, cuDevicePrimaryCtxRetain, (struct CUctx_st **, int))                            \
    X(status_code, cuCtxSetCurrent, (struct CUctx_st *))                                           \
    X(status_code, cuCtxSynchronize, (void))                                                       \
    X(status_code, cuMemAlloc_v2, (device_pointer *, size_t))                                      \
    X(status_code, cuMemFree_v2, (device_pointer))                                                 \
    X(status_code, cuMemcpyHtoD_v2, (device_pointer, const void *, size_t))                        \
    X(status_code, cuMemcpyDtoH_v2, (void *, device_pointer, size_t))                              \
    X(status_code, cuModuleLoadDataEx,                                                             \
      (struct CUmod_st **, const void *, unsigned, unsigned *, void **))                           \
    X(status_code, cuModuleGetFunction, (struct CUfunc_st **, struct CUmod_st *, const char *))    \
    X(status_code, cuModuleUnload, (struct CUmod_st *))                                            \
    X(status_code, cuLaunchKernel,                                                                 \
      (struct CUfunc_st *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,   \
       struct CUstream_st *, void **, void **))

#define CUDART_CALLS(X)                                                                            \
    X(status_code, cudaRuntimeGetVersion, (int *))                                                 \
    X(status_code, cudaSetDevice, (int))                                                           \
    X(status_code, cudaFree, (void *))

#define CUBLAS_CALLS(X)                                                                            \
    X(status_code, cublasGetProperty, (unsigned, int *))                                           \
    X(status_code, cublasCreate_v2, (struct cublasContext **))                                     \
    X(status_code, cublasDestroy_v2, (struct cublasContext *))                                     \
    X(status_code, cublasSgemm_v2,                                                                 \
      (struct cublasContext *, unsigned, unsigned, int, int, int, const float *, const float *,    \
       int, const float *, int, const float *, float *, int))

#define CUDNN_CALLS(X)                                                                             \
    X(status_code, cudnnCreateActivationDescriptor, (struct cudnnActivationStruct **))             \
    X(status_code, cudnnDestroyActivationDescriptor, (struct cudnnActivationStruct *))             \
    X(status_code, cudnnSetActivationDescriptor,                                                   \
      (struct cudnnActivationStruct *, unsigned, unsigned, double))                                \
    X(status_code, cudnnActivationForward,                                                         \
      (struct cudnnContext *, struct cudnnActivationStruct *, const void *,                        \
       struct cudnnTensorStruct *, const void *, const void *, struct cudnnTensorStruct *,         \
       void *))                                                                                    \
    X(status_code, cudnnCreatePoolingDescriptor, (struct cudnnPoolingStruct **))                   \
    X(status_code, cudnnDestroyPoolingDescriptor, (struct cudnnPoolingStruct *))                   \
    X(status_code, cudnnSetPooling2dDescriptor,                                                    \
      (struct cudnnPoolingStruct *, unsigned, unsigned, int, int, int, int, int, int))             \
    X(status_code, cudnnPoolingForward,                                                            \
      (struct cudnnContext *, struct cudnnPoolingStruct *, const void *,                           \
       struct cudnnTensorStruct *, const void *, const void *, struct cudnnTensorStruct *,         \
       void *))                                                                                    \
    X(status_code, cudnnSoftmaxForward,                                                            \
      (struct cudnnContext *, unsigned, unsigned, const void *, struct cudnnTensorStruct *,        \
       const void *, const void *, struct cudnnTensorStruct *, void *))                            \
    X(status_code, cudnnCreate, (struct cudnnContext **))                                          \
    X(status_code, cudnnDestroy, (struct cudnnContext *))                                          \
    X(status_code, cudnnCreateTensorDescriptor, (struct cudnnTensorStruct **))                     \
    X(status_code, cudnnCreateFilterDescriptor, (struct cudnnFilterStruct **))                     \
    X(status_code, cudnnCreateConvolutionDescriptor, (struct cudnnConvolutionStruct **))           \
    X(status_code, cudnnDestroyTensorDescriptor, (struct cudnnTensorStruct *))                     \
    X(status_code, cudnnDestroyFilterDescriptor, (struct cudnnFilterStruct *))                     \
    X(status_code, cudnnDestroyConvolutionDescriptor, (struct cudnnConvolutionStruct *))           \
    X(status_code, cudnnSetTensor4dDescriptor,                                                     \
      (struct cudnnTensorStruct *, unsigned, unsigned, int, int, int, int))                        \
    X(status_code, cudnnSetFilter4dDescriptor,                                                     \
      (struct cudnnFilterStruct *, unsigned, unsigned, int, int, int, int))                        \
    X(status_code, cudnnSetConvolution2dDescriptor,                                                \
      (struct cudnnConvolutionStruct *, int, int, int, int, int, int, unsigned, unsigned))         \
    X(status_code, cudnnGetConvolution2dForwardOutputDim,                                          \
      (struct cudnnConvolutionStruct *, struct cudnnTensorStruct *, struct cudnnFilterStruct *,    \
       int *, int *, int *, int *))                                                                \
    X(status_code, cudnnGetConvolutionForwardWorkspaceSize,                                        \
      (struct cudnnContext *, struct cudnnTensorStruct *, struct cudnnFilterStruct *,              \
       struct cudnnConvolutionStruct *, struct cudnnTensorStruct *, unsigned, size_t *))           \
    X(status_code, cudnnConvolutionForward,                                                        \
      (struct cudnnContext *, const void *, struct cudnnTensorStruct *, const void *,              \
       struct cudnnFilterStruct *, const void *, struct cudnnConvolutionStruct *, unsigned,        \
       void *, size_t, const void *, struct cudnnTensorStruct *, void *))

#define NVRTC_CALLS(X)                                                                             \
    X(status_code, nvrtcCreateProgram,                                                             \
      (nvrtc_program *, const char *, const char *, int, const char *const *,                      \
       const char *const *))                                                                       \
    X(status_code, nvrtcCompileProgram, (nvrtc_program, int, const char *const *))                 \
    X(status_code, nvrtcGetProgramLogSize, (nvrtc_program, size_t *))                              \
    X(status_code, nvrtcGetProgramLog, (nvrtc_program, char *))                                    \
    X(status_code, nvrtcGetPTXSize, (nvrtc_program, size_t *))                                     \
    X(status_code, nvrtcGetPTX, (nvrtc_program, char *))                                           \
    X(status_code, nvrtcDestroyProgram, (nvrtc_program *))

#define NCCL_CALLS(X)                                                                              \
    X(status_code, ncclCommInitAll, (struct ncclComm **, int, const int *))                        \
    X(status_code, ncclCommDestroy, (struct ncclComm *))                                           \
    X(status_code, ncclGroupStart, (void))                                                         \
    X(status_code, ncclGroupEnd, (void))                                                           \
    X(status_code, ncclAllReduce,                                                                  \
      (const void *, void *, size_t, unsigned, unsigned, struct ncclComm *, struct CUstream_st *))

/* Our name, NVIDIA's name, the value. */
#define CONSTANTS(X)                                                                               \
    X(ATTRIBUTE_SM_MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)                        \
    X(ATTRIBUTE_SM_MINOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)                        \
    X(JIT_ERROR_LOG, CU_JIT_ERROR_LOG_BUFFER, 5)                                                   \
    X(JIT_ERROR_LOG_BYTES, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 6)                                  \
    X(BLAS_PLAIN, CUBLAS_OP_N, 0)                                                                  \
    X(DNN_NCHW, CUDNN_TENSOR_NCHW, 0)                                                              \
    X(DNN_FLOAT, CUDNN_DATA_FLOAT, 0)                                                              \
    X(DNN_CROSS_CORRELATION, CUDNN_CROSS_CORRELATION, 1)                                           \
    X(DNN_IMPLICIT_GEMM, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, 0)                              \
    X(DNN_RELU, CUDNN_ACTIVATION_RELU, 1)                                                          \
    X(DNN_IGNORE_NAN, CUDNN_NOT_PROPAGATE_NAN, 0)                                                  \
    X(DNN_MAX_POOLING, CUDNN_POOLING_MAX, 0)                                                       \
    X(DNN_SOFTMAX_ACCURATE, CUDNN_SOFTMAX_ACCURATE, 1)                                             \
    X(DNN_SOFTMAX_PER_CHANNEL, CUDNN_SOFTMAX_MODE_CHANNEL, 1)                                      \
    X(COLLECTIVE_FLOAT, ncclFloat, 7)                                                              \
    X(COLLECTIVE_SUM, ncclSum, 0)

#define DECLARE_CONSTANT(ours, theirs, value) ours = (value),
enum { CONSTANTS(DECLARE_CONSTANT) };

#define ALL_CALLS(X)                                                                               \
    DRIVER_CALLS(X) CUDART_CALLS(X) CUBLAS_CALLS(X) CUDNN_CALLS(X) NCCL_CALLS(X) NVRTC_CALLS(X)
#define DECLARE_POINTER(result, name, parameters) result(*name) parameters;
struct api {
    ALL_CALLS(DECLARE_POINTER)
};
/* NOLINTEND(bugprone-macro-parentheses) */
