! Steady heat flow through a wall, (k(T) T')' = 0 with T(0) = 0 and T(1) = 2, by Newton's method.
! The conductivity k and its slope come from a network that jetfuse has exported:
!
!     jetfuse train closure.jf --dtype f64 -o weights.npz
!     jetfuse export closure.jf weights.npz --dtype f64 --name conductivity --fortran
!     gfortran -O2 conductivity.c conductivity_module.f90 heat.f90 -o heat && ./heat
program heat
  use, intrinsic :: iso_c_binding, only: c_double, c_int64_t
  use conductivity_module, only: conductivity
  implicit none

  integer(c_int64_t), parameter :: cells = 200
  real(c_double), parameter :: hot = 2, h = 1.0_c_double / cells
  real(c_double) :: x(0:cells), t(0:cells), change(cells - 1), error
  real(c_double), dimension(cells) :: k, slope, rise, by_left, by_right, flux
  integer :: i, iteration

  x = [(i * h, i = 0, cells)]
  t = hot * x
  do iteration = 1, 20
    call conductivity(cells, (t(1:) + t(:cells - 1)) / 2, k, slope)
    rise = t(1:) - t(:cells - 1)
    flux = k * rise
    by_left = slope * rise / 2 - k
    by_right = slope * rise / 2 + k
    change = solve_tridiagonal(-by_left(:cells - 1), by_left(2:) - by_right(:cells - 1), &
                               by_right(2:), flux(:cells - 1) - flux(2:))
    t(1:cells - 1) = t(1:cells - 1) + change
    if (maxval(abs(change)) < 1e-12_c_double) exit
  end do

  ! With the law that the network was fitted to, T + T^3 / 6 rises evenly through the wall.
  error = maxval(abs(t + t**3 / 6 - x * (hot + hot**3 / 6)))
  print '(a, i0, a, f6.4, a, es8.2)', 'Newton steps: ', iteration, ', T(1/2) = ', t(cells / 2), &
    ', error: ', error
  if (iteration > 20 .or. .not. error < 1e-3_c_double) error stop 'the solution is wrong'

contains

  pure function solve_tridiagonal(below, diagonal, above, right) result(solution)
    real(c_double), intent(in) :: below(:), diagonal(:), above(:), right(:)
    real(c_double) :: solution(size(right)), pivot(size(right))
    integer :: row

    pivot = diagonal
    solution = right
    do row = 2, size(right)
      pivot(row) = pivot(row) - below(row) / pivot(row - 1) * above(row - 1)
      solution(row) = solution(row) - below(row) / pivot(row - 1) * solution(row - 1)
    end do
    solution = solution / pivot
    do row = size(right) - 1, 1, -1
      solution(row) = solution(row) - above(row) / pivot(row) * solution(row + 1)
    end do
  end function

end program
