"""`recoexp export`: a data set or its aEst, written for another tool."""
