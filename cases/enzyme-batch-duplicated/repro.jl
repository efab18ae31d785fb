# Reverse mode at batch width 2 through LinearSolve's LU solve. With the argument "control", width 1.
using Enzyme, LinearSolve, LinearAlgebra

function solution_norm!(out, A, b)
    solution = solve(LinearProblem(A, b), LUFactorization())
    out[1] = norm(solution.u)
    return nothing
end

A = [4.0 1.0 0.5 0.2; 0.3 5.0 1.0 0.4; 0.7 0.2 6.0 1.0; 1.0 0.6 0.1 7.0]
b = [1.0, 2.0, 3.0, 4.0]

# With u = A \ b, the gradient of |u| is A' \ (u / |u|) for b, and minus that times u' for A.
u = A \ b
expected_db = A' \ (u / norm(u))
expected_dA = -expected_db * u'

seeds = "control" in ARGS ? (1.0,) : (1.0, 2.0)
douts = map(seed -> [seed], seeds)
dAs = map(_ -> zero(A), seeds)
dbs = map(_ -> zero(b), seeds)

if "control" in ARGS
    autodiff(Reverse, solution_norm!, Duplicated([0.0], douts[1]), Duplicated(copy(A), dAs[1]), Duplicated(copy(b), dbs[1]))
else
    autodiff(Reverse, solution_norm!, BatchDuplicated([0.0], douts), BatchDuplicated(copy(A), dAs), BatchDuplicated(copy(b), dbs))
end

for (lane, seed) in enumerate(seeds)
    @assert dAs[lane] ≈ seed * expected_dA "lane $lane: wrong gradient for A: $(dAs[lane])"
    @assert dbs[lane] ≈ seed * expected_db "lane $lane: wrong gradient for b: $(dbs[lane])"
end
println("GRADIENT OK")
