"""`recoexp forecast`: each method's error and run time at another size, from a sweep."""
