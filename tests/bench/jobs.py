"""Jobs that several kinds of row run."""

from loopback import Json

PI: Json = {"op": "integrate", "expr": "4/(1+x*x)", "from": 0, "to": 1}  # Needs an "n".
POLYNOMIAL: Json = {"op": "eval", "expr": "x+x**2+x**3+x**4+x**5+x**6+x**7+x**8"}
TINY_SUM: Json = {"op": "add", "a": [1], "b": [2]}
