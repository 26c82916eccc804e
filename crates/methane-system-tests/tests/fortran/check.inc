! Ends the program unless a condition holds. It is valid in fixed and free form.
      subroutine check(condition, what)
          logical, intent(in) :: condition
          character(*), intent(in) :: what
          if (.not. condition) error stop what
      end subroutine
