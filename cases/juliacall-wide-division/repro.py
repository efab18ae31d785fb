"""Divide two integers as wide as the argument says, with Julia's plain intrinsic. Prints 42."""

import sys

from juliacall import Main

# The division must not be inlined, or LLVM sees that its operands are small and narrows it.
divide = Main.seval(f"""
primitive type Wide {sys.argv[1]} end
@noinline quotient(a, b) = Base.trunc_int(Int, Base.udiv_int(a, b))
(a, b) -> quotient(Base.zext_int(Wide, a), Base.zext_int(Wide, b))
""")
print(divide(84, 2))
