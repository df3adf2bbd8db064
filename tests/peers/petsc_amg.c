// Times PETSc's conjugate gradients with algebraic multigrid. It uses the problems and the stopping
// rule of `granum-measure-solvers threads times`.
//
// Usage: petsc_amg -pc_type gamg|hypre [PETSc's options]

#include <petscksp.h>
#include <stdint.h>

static uint32_t hash(uint64_t index) {
  const uint64_t mixed = (index + 1) * 0x9e3779b97f4a7c15ull;
  return (mixed ^ (mixed >> 29)) * 0xbf58476d1ce4e5b9ull >> 32;
}

// Returns the diffusion coefficient of a cell. The grid is divided into cubes of `width` cells a
// side, and a random third of the cubes have the coefficient 1e6. If `width` is zero, it is 1
// everywhere.
static double coefficient(PetscInt cell, PetscInt side, PetscInt width) {
  if (width == 0) return 1;
  const PetscInt x = cell % side, y = cell / side % side, z = cell / side / side;
  return hash(x / width + side * (y / width + side * (z / width))) % 3 == 0 ? 1e6 : 1;
}

static PetscErrorCode diffusion(PetscInt side, PetscInt width, Mat* matrix) {
  const PetscInt rows = side * side * side;
  PetscCall(MatCreateSeqAIJ(PETSC_COMM_SELF, rows, rows, 7, NULL, matrix));
  for (PetscInt row = 0; row < rows; ++row) {
    PetscInt columns[7] = {row}, count = 1;
    PetscScalar values[7] = {0};
    for (PetscInt axis = 0, stride = 1; axis < 3; ++axis, stride *= side) {
      for (PetscInt step = -1; step <= 1; step += 2) {
        const PetscInt at = row / stride % side + step;
        const PetscInt other = 0 <= at && at < side ? row + step * stride : row;
        const double face = 2 / (1 / coefficient(row, side, width) + 1 / coefficient(other, side, width));
        values[0] += face;
        if (other != row) columns[count] = other, values[count++] = -face;
      }
    }
    PetscCall(MatSetValues(*matrix, 1, &row, count, columns, values, INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(*matrix, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*matrix, MAT_FINAL_ASSEMBLY));
  return MatSetOption(*matrix, MAT_SPD, PETSC_TRUE);
}

static PetscErrorCode solve(const char* name, PetscInt side, PetscInt width) {
  Mat matrix;
  Vec x, b;
  KSP solver;
  PetscInt iterations;
  KSPConvergedReason reason;
  PetscCall(diffusion(side, width, &matrix));
  PetscCall(MatCreateVecs(matrix, &x, &b));
  for (PetscInt row = 0; row < side * side * side; ++row) {
    PetscCall(VecSetValue(b, row, hash(row) / (double)UINT32_MAX, INSERT_VALUES));
  }
  PetscCall(VecAssemblyBegin(b));
  PetscCall(VecAssemblyEnd(b));

  PetscCall(KSPCreate(PETSC_COMM_SELF, &solver));
  PetscCall(KSPSetOperators(solver, matrix, matrix));
  PetscCall(KSPSetType(solver, KSPCG));
  PetscCall(KSPSetNormType(solver, KSP_NORM_UNPRECONDITIONED));
  PetscCall(KSPSetTolerances(solver, 1e-8, 0, PETSC_DEFAULT, 10000));
  PetscCall(KSPSetFromOptions(solver));
  const double start = MPI_Wtime();
  PetscCall(KSPSetUp(solver));
  const double ready = MPI_Wtime();
  PetscCall(KSPSolve(solver, b, x));
  const double end = MPI_Wtime();
  PetscCall(KSPGetIterationNumber(solver, &iterations));
  PetscCall(KSPGetConvergedReason(solver, &reason));
  PetscCheck(reason > 0, PETSC_COMM_SELF, PETSC_ERR_NOT_CONVERGED, "CG did not converge");
  printf("%s/setup\t%.3f\n%s/solve\t%.3f\n", name, ready - start, name, end - ready);
  printf("%s/iterations\t%d\n", name, (int)iterations);

  PetscCall(KSPDestroy(&solver));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  return MatDestroy(&matrix);
}

int main(int argc, char** argv) {
  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(solve("poisson_128", 128, 0));
  PetscCall(solve("jumps_96", 96, 8));
  return PetscFinalize();
}
