"""Julia scripts that really fail, one for each outcome."""

PROVOCATIONS = {
    "llvm_verification": r"""
        broken(x) = Base.llvmcall(
            "%a = add i64 %b, 1\n%b = add i64 %0, 1\nret i64 %a", Int64, Tuple{Int64}, x
        )
        broken(1)
    """,
    "compiler_crash": (
        'thread() = ccall("llvm.nvvm.read.ptx.sreg.tid.x", llvmcall, Int32, ())\nthread()'
    ),
    "gc_segfault": """
        const boxes = Any[Ref(n) for n in 1:4]
        unsafe_store!(Ptr{UInt}(pointer(boxes)), UInt(4096), 2)
        GC.gc()
    """,
    "segfault": "gc_mark_mine(p) = unsafe_load(p)\ngc_mark_mine(Ptr{Int}(8))",
    "abort": "ccall(:abort, Cvoid, ())",
    "error": "wait(@async [1][2])",
}

LIMITED = {
    "timeout": ("while true; global x = [rand() for _ in 1:1000]; end", "timeout = 3"),
    "out_of_memory": ("hoard = []\nwhile true; push!(hoard, ones(2^20)); end", 'memory = "600MiB"'),
    "expected_error": ('error("du" * "e")', 'correct = { error = "due" }'),
    "wrong_result": ("println(Float32[1.5])", "correct = { numbers = [2.5] }"),
    "pass": ('@warn "GC: 1"\nprintln(Float32[1.5])', "correct = { numbers = [1.5] }"),
}


def provoking_case(repro, version, scripts, julia=""):
    more = "".join(
        f'[variants.{name}]\nscript = "{name}.jl"\n{own}\n' for name, (_, own) in scripts.items()
    )
    folder = repro.julia_case("", version, julia=julia, more=more)
    for name, (script, _) in scripts.items():
        (folder / f"{name}.jl").write_text(script)
