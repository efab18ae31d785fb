# Everything that is asked of Pkg. usage: pkg.jl resolve JOB | instantiate | precompile
# It must run on every Julia from 1.6.

function quiet_pkg()
    # The registry is ours and must stay as it is, and the depot is shared with environments that Pkg has not seen.
    Pkg.UPDATED_REGISTRY_THIS_SESSION[] = true
    isdefined(Pkg, :_auto_gc_enabled) && (Pkg._auto_gc_enabled[] = false)
end

function spec(entry)
    options = Dict(Symbol(key) => value for (key, value) in entry)
    return Pkg.PackageSpec(; options...)
end

# When one held version has to move, Pkg lets them all go. Put back each that still fits beside the rest.
function restore(held)
    direct = Set(values(Pkg.project().dependencies))
    moved = true
    while moved
        moved = false
        for entry in held
            uuid = Base.UUID(entry["uuid"])
            now = get(Pkg.dependencies(), uuid, nothing)
            (now === nothing || string(now.version) == entry["version"]) && continue
            old = Pkg.PackageSpec(name = entry["name"], uuid = uuid, version = VersionNumber(entry["version"]))
            try
                Pkg.add(old; preserve = Pkg.PRESERVE_ALL, io = devnull)
            catch error
                error isa Pkg.Resolve.ResolverError || occursin("compat", sprint(showerror, error)) || rethrow()
                continue
            end
            moved |= string(Pkg.dependencies()[uuid].version) == entry["version"]
            uuid in direct || Pkg.rm(Pkg.PackageSpec(uuid = uuid); io = devnull)
        end
    end
end

function resolve(job)
    specs = map(spec, job["add"])
    isempty(specs) ? Pkg.resolve() : Pkg.add(specs; preserve = Pkg.PRESERVE_TIERED)
    restore(job["held"])
end

# Prints the folders in the depot that the environment stands on.
function instantiate()
    Pkg.instantiate()
    for info in values(Pkg.dependencies())
        info.tree_hash === nothing && continue
        println(info.source)
        artifacts = joinpath(info.source, "Artifacts.toml")
        for hash in eachmatch(r"git-tree-sha1 *= *\"(\w+)\"", isfile(artifacts) ? read(artifacts, String) : "")
            println(joinpath(DEPOT_PATH[1], "artifacts", hash[1]))
        end
    end
end

if ARGS[1] == "precompile" && isdefined(Base, :Precompilation)
    # Loading Pkg under the case's flags could mean compiling Pkg itself first.
    Base.Precompilation.precompilepkgs()
else
    import Pkg, TOML
    quiet_pkg()
    ARGS[1] == "resolve" && resolve(TOML.parsefile(ARGS[2]))
    ARGS[1] == "instantiate" && instantiate()
    ARGS[1] == "precompile" && Pkg.precompile()
end
