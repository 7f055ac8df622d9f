! Verifies a forecast on a sphere, level by level, on ranks that each hold a band of latitudes.
program forecast
  use, intrinsic :: ieee_arithmetic, only: ieee_quiet_nan, ieee_value
  use, intrinsic :: iso_fortran_env, only: real64
  use metrikos
  use mpi_f08
  implicit none

  integer, parameter :: nlon = 36, nlat = 18, nlev = 3
  real(real64), parameter :: degree = acos(-1.0_real64) / 180
  real(real64), allocatable :: model(:, :, :), analysis(:, :, :), area(:, :, :)
  real(real64), allocatable :: rmse(:), bias(:)
  type(metrikos_metric) :: scores
  integer :: rank, ranks, south, north, day, level, provided

  call MPI_Init_thread(MPI_THREAD_FUNNELED, provided)  ! Metrikos computes on threads
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  south = nlat * rank / ranks + 1
  north = nlat * (rank + 1) / ranks

  ! The model has halo cells, which hold nothing of use.
  allocate (model(0:nlon + 1, south - 1:north + 1, nlev))
  allocate (analysis(nlon, south:north, nlev), area(1, south:north, 1))
  model = ieee_value(degree, ieee_quiet_nan)

  call metrikos_create(scores, "rmse bias", "keep_axes=2 keep_shape=3", comm=MPI_COMM_WORLD%mpi_val)
  do day = 1, 5
    call advance(day)
    call metrikos_update(scores, model(1:nlon, south:north, :), analysis, weights=area)
  end do
  call metrikos_compute(scores)
  call metrikos_get(scores, "rmse", rmse)
  call metrikos_get(scores, "bias", bias)
  call metrikos_destroy(scores)

  if (rank == 0) then
    do level = 1, nlev
      print "(a, i0, 2(a, es24.16e3))", "level ", level, ": rmse ", rmse(level), " bias ", bias(level)
    end do
  end if
  call MPI_Finalize()

contains

  ! Stands in for a model, whose error grows with the day and the level.
  subroutine advance(day)
    integer, intent(in) :: day
    integer :: i, j, k

    do j = south, north
      area(1, j, 1) = cos((10 * j - 95) * degree)
      do k = 1, nlev
        do i = 1, nlon
          analysis(i, j, k) = 280 - 10 * k + mod(i + day, 7)
          model(i, j, k) = analysis(i, j, k) + day * k * (mod(i * j, 5) - 1) / 16.0_real64
        end do
      end do
    end do
  end subroutine

end program
