! The references are Fortran's own intrinsics, on whole numbers, whose sums are exact.
program module_test
  use, intrinsic :: iso_c_binding, only: c_bool
  use, intrinsic :: iso_fortran_env
  use metrikos
  implicit none

  type(metrikos_metric) :: metric
  real(real64) :: field(0:7, -1:4, 3)
  integer :: i, j, k, rank, ranks, stat

  if (command_argument_count() > 0) then
    call metrikos_create(metric, "nope")
    stop "went on"
  end if

  do concurrent(i=0:7, j=-1:4, k=1:3)
    field(i, j, k) = i + 10 * j + 100 * k**2
  end do
  call metrikos_init(rank, ranks)
  call expect(rank == 0 .and. ranks == 1, "init")
  call test_sections()
  call test_types()
  call test_broadcasting()
  call test_warnings()
  call test_results()
  call test_state()
  call test_errors()
  call test_traps()
  call metrikos_finalize()

contains

  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what

    if (.not. holds) error stop what
  end subroutine

  subroutine expect_refusal(words)
    character(*), intent(in) :: words

    call expect(stat == metrikos_bad_input, "no refusal: " // words)
    call expect(index(metrikos_last_error(), words) > 0, metrikos_last_error())
  end subroutine

  ! Checks the sum of the batches since the last check.
  subroutine expect_sum(expected, what)
    real(real64), intent(in) :: expected
    character(*), intent(in) :: what
    real(real64) :: total

    call metrikos_compute(metric)
    call metrikos_get(metric, "sum", total)
    call expect(total == expected, what)
    call metrikos_reset(metric)
  end subroutine

  subroutine test_sections()
    real(real64) :: weights(3)

    call metrikos_create(metric, "sum")
    call metrikos_update(metric, field(1:6, 0:3, :))
    call expect_sum(sum(field(1:6, 0:3, :)), "interior")
    call metrikos_update(metric, field(7:0:-3, 2, ::2))
    call expect_sum(sum(field(7:0:-3, 2, ::2)), "strides")
    call metrikos_update(metric, field(3, 2, 1))
    call expect_sum(field(3, 2, 1), "scalar")
    do i = 0, 3
      call metrikos_update(metric, field(5:4 - i, :, :))
    end do
    call expect_sum(0.0_real64, "empty")

    weights = [1, 0, 2]
    call metrikos_update(metric, field(1:3, 0:3, 1), weights=weights)
    call expect_sum(sum(field(1, 0:3, 1)) + 2 * sum(field(3, 0:3, 1)), "a vector of weights")
    call metrikos_destroy(metric)
  end subroutine

  subroutine test_types()
    integer(int8) :: bytes(3) = int([-1, 2, 4], int8)
    integer(int16) :: shorts(3) = int([-10, 20, 40], int16)
    integer(int32) :: ints(3) = [-100, 200, 400]
    integer(int64) :: longs(3) = [-1000, 2000, 4000]
    real(real32) :: singles(3) = [0.5, 0.25, 0.125]
    logical :: wet(3) = [.true., .false., .true.]
    logical(c_bool) :: dry(3) = [.false., .true., .false.]

    call metrikos_create(metric, "sum")
    call metrikos_update(metric, bytes)
    call metrikos_update(metric, shorts)
    call metrikos_update(metric, ints)
    call metrikos_update(metric, longs)
    call expect_sum(5555.0_real64, "integers")
    call metrikos_update(metric, singles, mask=wet)
    call expect_sum(0.625_real64, "a logical mask")
    call metrikos_update(metric, singles, mask=dry)
    call expect_sum(0.25_real64, "a C mask")
    call metrikos_destroy(metric)
  end subroutine

  subroutine test_broadcasting()
    real(real64) :: cube(3, 3, 3), area(3, 3), expected

    cube = field(0:2, 0:2, :)
    area = field(3:5, 2:4, 1)
    call metrikos_create(metric, "sum")
    call metrikos_update(metric, cube, weights=area)
    expected = 0
    do k = 1, 3
      expected = expected + sum(cube(:, :, k) * area)
    end do
    call expect_sum(expected, "leading axes line up")
    call metrikos_update(metric, cube, weights=area(:, 1), stat=stat)
    call expect_refusal("fits axis 0 and axis 2")
    call metrikos_destroy(metric)
  end subroutine

  subroutine test_warnings()
    character(:), allocatable :: warnings

    call metrikos_create(metric, "mean")
    call metrikos_compute(metric, warnings=warnings)
    call expect(warnings == "no sample counted" // new_line("a"), warnings)
    call metrikos_update(metric, field)
    call metrikos_compute(metric, warnings=warnings)
    call expect(len(warnings) == 0, warnings)
    call metrikos_destroy(metric)
  end subroutine

  subroutine test_results()
    real(real64), allocatable :: line(:), plane(:, :), cube(:, :, :), matrices(:, :, :, :)
    real(real32) :: chances(2, 3, 1)
    integer :: events(2, 3, 1)
    integer(int64) :: samples

    call metrikos_create(metric, "sum:keep_axes=2:keep_shape=3")
    call metrikos_update(metric, field)
    call metrikos_compute(metric, samples)
    call metrikos_get(metric, "sum:keep_axes=2:keep_shape=3", line)
    call expect(samples == size(field) .and. size(line) == 3, "samples")
    call expect(line(2) == sum(field(:, :, 2)), "one kept axis")
    call metrikos_destroy(metric)

    call metrikos_create(metric, "sum   ", "keep_axes=1,2 keep_shape=6,3")
    call metrikos_update(metric, field)
    call metrikos_compute(metric)
    call metrikos_get(metric, "sum", plane)
    call expect(size(plane, 1) == 6 .and. size(plane, 2) == 3, "the shape of a plane")
    call expect(plane(2, 3) == sum(field(:, 0, 3)), "two kept axes")
    call metrikos_destroy(metric)

    call metrikos_create(metric, "max", "keep_axes=0,1,2 keep_shape=8,6,3")
    call metrikos_update(metric, field)
    call metrikos_compute(metric)
    call metrikos_get(metric, "max", cube)
    call expect(all(cube == field), "three kept axes")
    call metrikos_destroy(metric)

    chances = 0
    chances(2, 3, 1) = 1
    events = 0
    call metrikos_create(metric, "confusion_matrix", "keep_axes=0,1 keep_shape=2,3")
    call metrikos_update(metric, chances, events)
    call metrikos_compute(metric)
    call metrikos_get(metric, "confusion_matrix", matrices)
    call expect(matrices(2, 3, 1, 2) == 1 .and. sum(matrices(:, :, 1, 1)) == 5, "matrices")
    call metrikos_destroy(metric)
  end subroutine

  subroutine test_state()
    type(metrikos_metric) :: other
    character(40) :: path = "module-test.metrikos"

    call metrikos_create(metric, "sum")
    call metrikos_create(other, "sum")
    call metrikos_compute_per_rank(other, .true.)
    call metrikos_update(metric, field)
    call metrikos_save(metric, path)
    call metrikos_load(other, path)
    call metrikos_merge(metric, other)
    call expect_sum(2 * sum(field), "save, load and merge")
    call metrikos_destroy(other)
    call metrikos_destroy(metric)
  end subroutine

  subroutine test_errors()
    complex :: waves(2) = 0
    real(real64), allocatable :: plane(:, :)

    call metrikos_create(metric, "sum", "bins=3", stat=stat)
    call expect_refusal("none of the metrics takes the option bins")
    call metrikos_update(metric, field, stat=stat)
    call expect_refusal("the metric is NULL")
    call metrikos_create(metric, "sum", comm=0, stat=stat)
    call expect_refusal("MPI")

    call metrikos_create(metric, "sum")
    call metrikos_update(metric, field, stat=stat)
    call expect(stat == metrikos_ok, "stat of a good call")
    call metrikos_update(metric, waves, stat=stat)
    call expect_refusal("the input preds must be real, integer or logical")
    call metrikos_update(metric, field, weights=field(1, :, :), stat=stat)
    call expect_refusal("weights has the shape [6, 3]")
    call pass_assumed_size(field)
    call expect_refusal("no known extent")
    call metrikos_compute(metric)
    call metrikos_get(metric, "sum", plane, stat)
    call expect_refusal("cannot be read into a variable of rank 2")
    call expect_sum(sum(field), "the batch before the errors")
    call metrikos_destroy(metric)
  end subroutine

  subroutine pass_assumed_size(values)
    real(real64), intent(in) :: values(*)

    call metrikos_update(metric, values, stat=stat)
  end subroutine

  subroutine test_traps()
    use, intrinsic :: ieee_arithmetic
    real(real64) :: values(2), r2
    logical :: wet(2) = [.true., .false.], halting, raised

    values = ieee_value(r2, ieee_quiet_nan)
    values(1) = 1
    if (.not. ieee_support_halting(ieee_invalid)) return
    call ieee_set_halting_mode(ieee_invalid, .true.)
    call metrikos_create(metric, "r2 max_error")
    call metrikos_update(metric, values, values, mask=wet)
    call metrikos_compute(metric)
    call metrikos_get(metric, "r2", r2)
    call ieee_get_halting_mode(ieee_invalid, halting)
    call ieee_get_flag(ieee_invalid, raised)
    call expect(ieee_is_nan(r2) .and. halting .and. .not. raised, "traps")
    call metrikos_destroy(metric)
  end subroutine

end program
