using ComponentArrays, Enzyme, OrdinaryDiffEq, SciMLSensitivity

function lorenz!(du, u, p, t)
    sigma, rho, beta = p.sigma, p.rho, p.beta
    du.x = sigma * (u.y - u.x)
    du.y = u.x * (rho - u.z) - u.y
    du.z = u.x * u.y - beta * u.z
    return nothing
end

start = ComponentArray(x = 1.0, y = 0.0, z = 0.0)
parameters = ComponentArray(sigma = 5.0, rho = 15.0, beta = 1.0)
problem = ODEProblem(lorenz!, start, (0.0, 10.0), parameters)

loss(p) = sum(abs2, Array(solve(problem, Tsit5(); p = p, saveat = 0.1)))

println(join(Enzyme.gradient(Reverse, loss, parameters)[1], " "))
