"""The benchmarks behind `./dev bench`. A new suite is a module and a row in suites.py."""
