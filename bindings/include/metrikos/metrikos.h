// The C interface. No call throws; one that fails says why in metrikos_last_error().

#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum metrikos_status {
  METRIKOS_OK = 0,
  METRIKOS_BAD_INPUT = 1,  // what was accumulated before is intact
  METRIKOS_TIMEOUT = 2,
  METRIKOS_COMMUNICATION_FAILED = 3,
  METRIKOS_OUT_OF_MEMORY = 4,
  METRIKOS_FAILED = 5
} metrikos_status;

/// The message of this thread's last call that failed.
char const* metrikos_last_error(void);
char const* metrikos_version(void);

/// Meets the other ranks, and starts MPI and Kokkos unless the program has. It is needed only for
/// metrics that reduce over all ranks without being given a communicator. Either may be NULL.
metrikos_status metrikos_init(int* rank, int* ranks);
/// Ends what Metrikos started. It runs at exit if not called.
metrikos_status metrikos_finalize(void);

/// A row of the table of metrics. Its lists are separated by spaces.
typedef struct metrikos_row {
  char const* name;
  char const* help;
  char const* inputs;
  char const* options;  // each with "=" and its default, if it has one
  char const* results;
} metrikos_row;

metrikos_status metrikos_table(metrikos_row const** rows, size_t* count);

/// Metrics that take the same batches. One thread at a time may use them.
typedef struct metrikos_metric metrikos_metric;

/// `names` are such as "l2 linf" or "f1,top_k:k=3". `options`, such as "classes=10 logits", go to
/// each metric that takes them, and may be NULL.
metrikos_status metrikos_create(metrikos_metric** metric, char const* names, char const* options);
/// Mean average precision of boxes. `options` are such as "box_format=xywh max_detections=1,10".
metrikos_status metrikos_create_box_map(metrikos_metric** metric, char const* options);
/// NULL is allowed.
void metrikos_destroy(metrikos_metric* metric);

/// Reduces over the ranks of a Fortran MPI communicator, all of which call this. `timeout` is in
/// seconds, or 0 for the default. For an MPI_Comm, see <metrikos/mpi.h>.
metrikos_status metrikos_set_fortran_comm(metrikos_metric* metric, int comm, double timeout);
/// Whether compute, save and load cover this rank alone.
metrikos_status metrikos_compute_per_rank(metrikos_metric* metric, int alone);

typedef enum metrikos_type {
  METRIKOS_BOOL = 1,
  METRIKOS_INT8,
  METRIKOS_INT16,
  METRIKOS_INT32,
  METRIKOS_INT64,
  METRIKOS_UINT8,
  METRIKOS_UINT16,
  METRIKOS_UINT32,
  METRIKOS_UINT64,
  METRIKOS_FLOAT16,
  METRIKOS_BFLOAT16,
  METRIKOS_FLOAT32,
  METRIKOS_FLOAT64
} metrikos_type;

/// A borrowed array, which is read in place.
typedef struct metrikos_input {
  char const* name;  // such as "preds"
  void const* data;
  int type;  // a metrikos_type
  int rank;
  int64_t const* shape;
  int64_t const* strides;  // in elements; NULL for row-major without gaps
  int on_device;           // if so, the data must live until the next compute
} metrikos_input;

/// Adds a batch, whole or not at all. It never communicates.
metrikos_status metrikos_update(metrikos_metric* metric, metrikos_input const* inputs,
                                size_t count);
metrikos_status metrikos_reset(metrikos_metric* metric);
/// Adds the batches of `other`, which must have the same metrics and options.
metrikos_status metrikos_merge(metrikos_metric* metric, metrikos_metric const* other);

/// Every rank calls these. A checkpoint loads on any backend and any number of ranks.
metrikos_status metrikos_save(metrikos_metric const* metric, char const* path);
metrikos_status metrikos_load(metrikos_metric* metric, char const* path);

/// Values in row-major order. A single number has rank 0, and is NaN if it is undefined.
typedef struct metrikos_result {
  char const* name;  // such as "f1" or "roc.fpr"
  double const* data;
  size_t size;
  int rank;
  int64_t const* shape;
} metrikos_result;

typedef struct metrikos_results {
  metrikos_result const* entries;
  size_t count;
  int ranks;  // what they cover
  int64_t samples;
} metrikos_results;

/// Every rank calls it, and gets the same results. The metric keeps them until its next compute,
/// so `results` may be NULL.
metrikos_status metrikos_compute(metrikos_metric* metric, metrikos_results* results);
/// Why results of the last compute are undefined, or what they left out: a line for each warning.
metrikos_status metrikos_warnings(metrikos_metric const* metric, char const** lines);
/// Whether the first rank of a compute also writes new warnings to standard error, as by default.
metrikos_status metrikos_print_warnings(metrikos_metric* metric, int prints);
/// A result of the last compute that is one number.
metrikos_status metrikos_value(metrikos_metric const* metric, char const* name, double* value);
/// Any result of the last compute.
metrikos_status metrikos_find(metrikos_metric const* metric, char const* name,
                              metrikos_result* result);

#ifdef __cplusplus
}
#endif
