// Times PETSc's conjugate gradients with a Jacobi preconditioner, and prints one JSON object. It
// uses the problem and the stopping rule of `granum solve --poisson N`.
//
// Usage: petsc_cg N [PETSc's options]

#include <petscksp.h>
#include <stdlib.h>

static PetscErrorCode poisson(PetscInt side, Mat* matrix) {
  const PetscInt rows = side * side * side;
  PetscInt first, end;
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, rows, rows, 7, NULL, 6, NULL, matrix));
  PetscCall(MatGetOwnershipRange(*matrix, &first, &end));
  for (PetscInt row = first; row < end; ++row) {
    PetscInt columns[7] = {row}, count = 1;
    const PetscScalar values[7] = {6, -1, -1, -1, -1, -1, -1};
    for (PetscInt axis = 0, stride = 1; axis < 3; ++axis, stride *= side) {
      if (row / stride % side > 0) columns[count++] = row - stride;
      if (row / stride % side < side - 1) columns[count++] = row + stride;
    }
    PetscCall(MatSetValues(*matrix, 1, &row, count, columns, values, INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(*matrix, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*matrix, MAT_FINAL_ASSEMBLY));
  return 0;
}

int main(int argc, char** argv) {
  Mat matrix;
  Vec x, b;
  KSP solver;
  PC preconditioner;
  PetscInt iterations;
  KSPConvergedReason reason;
  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCheck(argc > 1 && atoi(argv[1]) > 0, PETSC_COMM_WORLD, PETSC_ERR_USER, "usage: petsc_cg N");
  PetscCall(poisson(atoi(argv[1]), &matrix));
  PetscCall(MatCreateVecs(matrix, &x, &b));
  PetscCall(VecSet(x, 1));
  PetscCall(MatMult(matrix, x, b));

  PetscCall(KSPCreate(PETSC_COMM_WORLD, &solver));
  PetscCall(KSPSetOperators(solver, matrix, matrix));
  PetscCall(KSPSetType(solver, KSPCG));
  PetscCall(KSPSetNormType(solver, KSP_NORM_UNPRECONDITIONED));
  PetscCall(KSPSetTolerances(solver, 1e-8, 0, PETSC_DEFAULT, 10000));
  PetscCall(KSPGetPC(solver, &preconditioner));
  PetscCall(PCSetType(preconditioner, PCJACOBI));
  PetscCall(KSPSetFromOptions(solver));

  // Granum times its first solve, without the setup. PETSc sets up the Jacobi preconditioner when
  // it is first applied, so we apply it once before timing.
  PetscCall(KSPSetUp(solver));
  PetscCall(PCApply(preconditioner, b, x));
  PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
  const double start = MPI_Wtime();
  PetscCall(KSPSolve(solver, b, x));
  const double seconds = MPI_Wtime() - start;
  PetscCall(KSPGetIterationNumber(solver, &iterations));
  PetscCall(KSPGetConvergedReason(solver, &reason));
  PetscCheck(reason > 0, PETSC_COMM_WORLD, PETSC_ERR_NOT_CONVERGED, "CG did not converge");
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "{\"iterations\":%d,\"seconds\":%.9f}\n", (int)iterations, seconds));

  PetscCall(KSPDestroy(&solver));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&matrix));
  PetscCall(PetscFinalize());
  return 0;
}
