"""Solves Laplace's equation on a grid with PETSc: directly by MUMPS, and by hypre's multigrid."""

from petsc4py import PETSc

SIDE = 40

matrix = PETSc.Mat().createAIJ([SIDE * SIDE] * 2, nnz=(5, 5))
for row in range(*matrix.getOwnershipRange()):
    y, x = divmod(row, SIDE)
    matrix[row, row] = 4.0
    for i, j in ((x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1)):
        if 0 <= i < SIDE and 0 <= j < SIDE:
            matrix[row, j * SIDE + i] = -1.0
matrix.assemble()

for method, preconditioner in (("preonly", "lu"), ("cg", "hypre")):
    solution, source = matrix.createVecs()
    source.set(1.0)
    solver = PETSc.KSP().create()
    solver.setOperators(matrix)
    solver.setType(method)
    solver.setTolerances(rtol=1e-12)
    solver.getPC().setType(preconditioner)
    if preconditioner == "lu":
        solver.getPC().setFactorSolverType("mumps")
    solver.solve(source, solution)
    PETSc.Sys.Print(
        f"answer: {PETSc.COMM_WORLD.getSize()} {method} {solution.norm():.5f}"
    )
