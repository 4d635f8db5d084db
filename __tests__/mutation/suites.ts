// bundle.cjs replaces this file with the suites of the part that is being mutated.
