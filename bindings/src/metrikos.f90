! The Fortran interface. Each subroutine takes an optional `stat`; without it, a failure stops the
! program with its message.
module metrikos
  use, intrinsic :: iso_c_binding
  implicit none
  private

  public :: metrikos_init, metrikos_finalize, metrikos_last_error
  public :: metrikos_create, metrikos_destroy, metrikos_compute_per_rank
  public :: metrikos_update, metrikos_reset, metrikos_merge, metrikos_save, metrikos_load
  public :: metrikos_compute, metrikos_get

  ! The values of `stat`.
  integer, parameter, public :: metrikos_ok = 0, metrikos_bad_input = 1, metrikos_timeout = 2, &
    metrikos_communication_failed = 3, metrikos_out_of_memory = 4, metrikos_failed = 5

  ! Metrics that take the same batches. It is a handle: copies name the same state.
  type, public :: metrikos_metric
    private
    type(c_ptr) :: handle = c_null_ptr
  end type

  ! A result of the last compute, by name. Kept axes come first, in the order of keep_axes.
  interface metrikos_get
    module procedure get_number, get_rank_1, get_rank_2, get_rank_3, get_rank_4
  end interface

  type, bind(c) :: c_result
    type(c_ptr) :: name, data
    integer(c_size_t) :: size
    integer(c_int) :: rank
    type(c_ptr) :: shape
  end type

  type, bind(c) :: c_results
    type(c_ptr) :: entries
    integer(c_size_t) :: count
    integer(c_int) :: ranks
    integer(c_int64_t) :: samples
  end type

  interface
    type(c_ptr) function c_last_error() bind(c, name="metrikos_last_error")
      import
    end function

    integer(c_size_t) function c_length(text) bind(c, name="strlen")
      import
      type(c_ptr), value :: text
    end function

    integer(c_int) function c_init(rank, ranks) bind(c, name="metrikos_init")
      import
      integer(c_int), intent(out), optional :: rank, ranks
    end function

    integer(c_int) function c_finalize() bind(c, name="metrikos_finalize")
      import
    end function

    integer(c_int) function c_create(metric, names, options) bind(c, name="metrikos_create")
      import
      type(c_ptr), intent(out) :: metric
      character(kind=c_char), intent(in) :: names(*), options(*)
    end function

    subroutine c_destroy(metric) bind(c, name="metrikos_destroy")
      import
      type(c_ptr), value :: metric
    end subroutine

    integer(c_int) function c_set_comm(metric, comm, timeout) &
        bind(c, name="metrikos_set_fortran_comm")
      import
      type(c_ptr), value :: metric
      integer(c_int), value :: comm
      real(c_double), value :: timeout
    end function

    integer(c_int) function c_per_rank(metric, alone) bind(c, name="metrikos_compute_per_rank")
      import
      type(c_ptr), value :: metric
      integer(c_int), value :: alone
    end function

    integer(c_int) function c_update(metric, preds, target, weights, mask, queries, climatology) &
        bind(c, name="metrikos_fortran_update")
      import
      type(c_ptr), value :: metric
      type(*), dimension(..), intent(in) :: preds
      type(*), dimension(..), intent(in), optional :: target, weights, mask, queries, climatology
    end function

    integer(c_int) function c_reset(metric) bind(c, name="metrikos_reset")
      import
      type(c_ptr), value :: metric
    end function

    integer(c_int) function c_merge(metric, other) bind(c, name="metrikos_merge")
      import
      type(c_ptr), value :: metric, other
    end function

    integer(c_int) function c_save(metric, path) bind(c, name="metrikos_save")
      import
      type(c_ptr), value :: metric
      character(kind=c_char), intent(in) :: path(*)
    end function

    integer(c_int) function c_load(metric, path) bind(c, name="metrikos_load")
      import
      type(c_ptr), value :: metric
      character(kind=c_char), intent(in) :: path(*)
    end function

    integer(c_int) function c_compute(metric, results) bind(c, name="metrikos_compute")
      import
      type(c_ptr), value :: metric
      type(c_results), intent(inout) :: results
    end function

    integer(c_int) function c_warnings(metric, lines) bind(c, name="metrikos_warnings")
      import
      type(c_ptr), value :: metric
      type(c_ptr), intent(out) :: lines
    end function

    integer(c_int) function c_print_warnings(metric, prints) bind(c, name="metrikos_print_warnings")
      import
      type(c_ptr), value :: metric
      integer(c_int), value :: prints
    end function

    integer(c_int) function c_find(metric, name, rank, found) bind(c, name="metrikos_fortran_find")
      import
      type(c_ptr), value :: metric
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: rank
      type(c_result), intent(out) :: found
    end function
  end interface

contains

  ! The message of this thread's last call that failed.
  function metrikos_last_error() result(message)
    character(:), allocatable :: message

    message = text_at(c_last_error())
  end function

  function text_at(address) result(text)
    type(c_ptr), intent(in) :: address
    character(:), allocatable :: text
    character(kind=c_char), pointer :: letters(:)

    call c_f_pointer(address, letters, [c_length(address)])
    text = transfer(letters, repeat(" ", size(letters)))
  end function

  ! Meets the other ranks, and starts MPI unless the program has. It is needed only for metrics that
  ! reduce over all ranks without being given `comm`.
  subroutine metrikos_init(rank, ranks, stat)
    integer(c_int), intent(out), optional :: rank, ranks
    integer, intent(out), optional :: stat

    call report(c_init(rank, ranks), stat)
  end subroutine

  subroutine metrikos_finalize(stat)
    integer, intent(out), optional :: stat

    call report(c_finalize(), stat)
  end subroutine

  ! `names` are such as "l2 linf", and `options` such as "classes=10 logits". With `comm`, all of
  ! its ranks call this; from mpi_f08, pass comm%mpi_val. `timeout` is its limit in seconds.
  subroutine metrikos_create(metric, names, options, comm, timeout, stat)
    type(metrikos_metric), intent(out) :: metric
    character(*), intent(in) :: names
    character(*), intent(in), optional :: options
    integer, intent(in), optional :: comm
    real(c_double), intent(in), optional :: timeout
    integer, intent(out), optional :: stat
    character(:), allocatable :: settings
    real(c_double) :: limit
    integer(c_int) :: status

    settings = ""
    if (present(options)) settings = options
    limit = 0
    if (present(timeout)) limit = timeout
    status = c_create(metric%handle, c_text(names), c_text(settings))
    if (status == metrikos_ok .and. present(comm)) then
      status = c_set_comm(metric%handle, int(comm, c_int), limit)
    end if
    if (status /= metrikos_ok) call metrikos_destroy(metric)
    call report(status, stat)
  end subroutine

  subroutine metrikos_destroy(metric)
    type(metrikos_metric), intent(inout) :: metric

    call c_destroy(metric%handle)
    metric%handle = c_null_ptr
  end subroutine

  ! Whether compute, save and load cover this rank alone.
  subroutine metrikos_compute_per_rank(metric, alone, stat)
    type(metrikos_metric), intent(inout) :: metric
    logical, intent(in) :: alone
    integer, intent(out), optional :: stat

    call report(c_per_rank(metric%handle, merge(1_c_int, 0_c_int, alone)), stat)
  end subroutine

  ! Adds a batch, whole or not at all. Arrays and their sections are read in place, and may be real,
  ! integer or logical. It never communicates.
  subroutine metrikos_update(metric, preds, target, weights, mask, queries, climatology, stat)
    type(metrikos_metric), intent(inout) :: metric
    type(*), dimension(..), intent(in) :: preds
    type(*), dimension(..), intent(in), optional :: target, weights, mask, queries, climatology
    integer, intent(out), optional :: stat

    call report(c_update(metric%handle, preds, target, weights, mask, queries, climatology), stat)
  end subroutine

  subroutine metrikos_reset(metric, stat)
    type(metrikos_metric), intent(inout) :: metric
    integer, intent(out), optional :: stat

    call report(c_reset(metric%handle), stat)
  end subroutine

  subroutine metrikos_merge(metric, other, stat)
    type(metrikos_metric), intent(inout) :: metric
    type(metrikos_metric), intent(in) :: other
    integer, intent(out), optional :: stat

    call report(c_merge(metric%handle, other%handle), stat)
  end subroutine

  subroutine metrikos_save(metric, path, stat)
    type(metrikos_metric), intent(in) :: metric
    character(*), intent(in) :: path
    integer, intent(out), optional :: stat

    call report(c_save(metric%handle, c_text(path)), stat)
  end subroutine

  subroutine metrikos_load(metric, path, stat)
    type(metrikos_metric), intent(inout) :: metric
    character(*), intent(in) :: path
    integer, intent(out), optional :: stat

    call report(c_load(metric%handle, c_text(path)), stat)
  end subroutine

  ! Every rank calls it, and then reads the same results with metrikos_get.
  ! `warnings` gets a line for each. Without it, new ones go to the first rank's standard error.
  subroutine metrikos_compute(metric, samples, stat, warnings)
    type(metrikos_metric), intent(inout) :: metric
    integer(c_int64_t), intent(out), optional :: samples
    integer, intent(out), optional :: stat
    character(:), allocatable, intent(out), optional :: warnings
    type(c_results) :: results
    type(c_ptr) :: lines
    integer(c_int) :: status

    results%samples = 0
    status = c_print_warnings(metric%handle, merge(0_c_int, 1_c_int, present(warnings)))
    if (status == metrikos_ok) status = c_compute(metric%handle, results)
    call report(status, stat)
    if (present(samples)) samples = results%samples
    if (.not. present(warnings)) return
    warnings = ""
    if (status /= metrikos_ok) return
    if (c_warnings(metric%handle, lines) == metrikos_ok) warnings = text_at(lines)
  end subroutine

  subroutine get_number(metric, name, value, stat)
    type(metrikos_metric), intent(in) :: metric
    character(*), intent(in) :: name
    real(c_double), intent(out) :: value
    integer, intent(out), optional :: stat
    real(c_double), pointer :: flat(:)
    integer(c_int64_t) :: extents(0)

    if (find(metric, name, flat, extents, stat)) value = flat(1)
  end subroutine

  subroutine get_rank_1(metric, name, value, stat)
    type(metrikos_metric), intent(in) :: metric
    character(*), intent(in) :: name
    real(c_double), allocatable, intent(out) :: value(:)
    integer, intent(out), optional :: stat
    real(c_double), pointer :: flat(:)
    integer(c_int64_t) :: extents(1)

    if (find(metric, name, flat, extents, stat)) value = flat
  end subroutine

  subroutine get_rank_2(metric, name, value, stat)
    type(metrikos_metric), intent(in) :: metric
    character(*), intent(in) :: name
    real(c_double), allocatable, intent(out) :: value(:, :)
    integer, intent(out), optional :: stat
    real(c_double), pointer :: flat(:)
    integer(c_int64_t) :: extents(2)

    if (find(metric, name, flat, extents, stat)) value = reshape(flat, extents, order=[2, 1])
  end subroutine

  subroutine get_rank_3(metric, name, value, stat)
    type(metrikos_metric), intent(in) :: metric
    character(*), intent(in) :: name
    real(c_double), allocatable, intent(out) :: value(:, :, :)
    integer, intent(out), optional :: stat
    real(c_double), pointer :: flat(:)
    integer(c_int64_t) :: extents(3)

    if (find(metric, name, flat, extents, stat)) value = reshape(flat, extents, order=[3, 2, 1])
  end subroutine

  subroutine get_rank_4(metric, name, value, stat)
    type(metrikos_metric), intent(in) :: metric
    character(*), intent(in) :: name
    real(c_double), allocatable, intent(out) :: value(:, :, :, :)
    integer, intent(out), optional :: stat
    real(c_double), pointer :: flat(:)
    integer(c_int64_t) :: extents(4)

    if (find(metric, name, flat, extents, stat)) value = reshape(flat, extents, order=[4, 3, 2, 1])
  end subroutine

  ! Whether there is such a result, of the rank of `extents`. `flat` is in row-major order.
  logical function find(metric, name, flat, extents, stat)
    type(metrikos_metric), intent(in) :: metric
    character(*), intent(in) :: name
    real(c_double), pointer, intent(out) :: flat(:)
    integer(c_int64_t), intent(out) :: extents(:)
    integer, intent(out), optional :: stat
    integer(c_int64_t), pointer :: found_extents(:)
    type(c_result) :: found
    integer(c_int) :: status

    status = c_find(metric%handle, c_text(name), size(extents, kind=c_int), found)
    call report(status, stat)
    find = status == metrikos_ok
    if (.not. find) return
    call c_f_pointer(found%data, flat, [found%size])
    if (found%rank == 0) return
    call c_f_pointer(found%shape, found_extents, [found%rank])
    extents = found_extents
  end function

  function c_text(text)
    character(*), intent(in) :: text
    character(len_trim(text) + 1, kind=c_char) :: c_text

    c_text = trim(text) // c_null_char
  end function

  subroutine report(status, stat)
    integer(c_int), intent(in) :: status
    integer, intent(out), optional :: stat
    character(:), allocatable :: message

    if (present(stat)) then
      stat = status
    else if (status /= metrikos_ok) then
      message = "metrikos: " // metrikos_last_error()
      error stop message
    end if
  end subroutine

end module
