"""`recoexp forecast`: each method's score and run time at another size, from a sweep."""
