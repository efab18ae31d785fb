# Julia's fork server. It is loaded ahead of the script, and only its children go on to run that.
#
# The server never runs a script, so no method or module of one can reach the next. Each child notes
# the packages that it loads and the methods that it compiles, and the server does the same ahead of
# the next fork, wherever it can without the script.
module var"#ForkServer"

Base.Experimental.@compiler_options optimize=0

const channel = parse(Cint, pop!(ENV, "REPRO_FORK_CHANNEL"))
const folder = pwd()
const loaded = joinpath(dirname(folder), "loaded.txt")
const compiled = joinpath(dirname(folder), "compiled.jl")
const packages = Module()
const learnt = Set{String}()

is_asked() = ccall(:read, Cssize_t, (Cint, Ref{UInt8}, Csize_t), channel, 0, 1) == 1

function answer(number)
    line = "$number\n"
    ccall(:write, Cssize_t, (Cint, Ptr{UInt8}, Csize_t), channel, line, sizeof(line))
end

# An extension comes with its triggers. Asking for one ahead of them would wait for ever.
function note_package(id)
    entry = something(pathof(Base.root_module(id)), "")
    basename(dirname(entry)) == "src" || return
    open(file -> println(file, id.uuid, " ", id.name), loaded, "a")
end

function load(line)
    uuid, name = split(line)
    Base.require(Base.PkgId(Base.UUID(uuid), name))
end

function name_packages()
    for package in Base.loaded_modules_array()
        name = nameof(package)
        isdefined(packages, name) || Core.eval(packages, :(const $name = $package))
    end
end

compile(line) = Core.eval(packages, Meta.parse(line))

function learn(step, lines)
    for line in lines
        line in learnt && continue
        push!(learnt, line)
        try
            step(line)
        catch  # it needs something that the script defined
        end
    end
end

lines_of(file) = isfile(file) ? readlines(file) : String[]

# Julia writes compiled code through a descriptor of /proc/self/mem. A child has to open its own
# before it compiles anything, so only ccalls may come between the fork and that.
function fork()
    is_memory(name) = islink(name) && readlink(name) == "/proc/$(getpid())/mem"
    found = filter(is_memory, readdir("/proc/self/fd"; join=true))
    inherited::Cint = isempty(found) ? -1 : parse(Cint, basename(found[1]))
    child = ccall(:fork, Cint, ())
    if child == 0 && inherited >= 0
        own = ccall(:open, Cint, (Cstring, Cint), "/proc/self/mem", Base.JL_O_RDWR)
        ccall(:dup2, Cint, (Cint, Cint), own, inherited) < 0 && ccall(:_exit, Cvoid, (Cint,), 1)
        ccall(:close, Cint, (Cint,), own)
    end
    return Int(child)
end

function trace_compilation()
    field = fieldoffset(Base.JLOptions, Base.fieldindex(Base.JLOptions, :trace_compile))
    unsafe_store!(Ptr{Ptr{UInt8}}(cglobal(:jl_options) + field), pointer(compiled))
end

function become_child()
    ccall(:setsid, Cint, ())
    ccall(:close, Cint, (Cint,), channel)
    cd(folder)
    push!(Base.package_callbacks, note_package)
    trace_compilation()
end

function serve()
    status = Ref{Cint}(0)
    names, methods = String[], String[]
    # A child would have none of the other threads.
    while unsafe_load(cglobal(:jl_n_threads, Cint)) == 1 && is_asked()
        learn(load, names)
        name_packages()
        learn(compile, methods)
        answer(0)
        is_asked() || break
        child = fork()
        child == 0 && return become_child()
        child < 0 && break
        answer(child)
        while ccall(:waitpid, Cint, (Cint, Ref{Cint}, Cint), child, status, 0) != child
            Libc.errno() == Libc.EINTR || exit(1)
        end
        names, methods = lines_of(loaded), lines_of(compiled)
        answer(Int(status[]))
    end
    exit(1)
end

precompile(note_package, (Base.PkgId,))
serve()

end
