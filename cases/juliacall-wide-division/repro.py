"""Divide two integers of the width that the argument gives, with Julia's plain intrinsic. Prints 42."""

import sys

from juliacall import Main

quotient = Main.seval(f"""
primitive type Wide {sys.argv[1]} end
(a, b) -> Base.trunc_int(Int, Base.udiv_int(Base.zext_int(Wide, a), Base.zext_int(Wide, b)))
""")
print(quotient(84, 2))
