"""`recoexp describe`: what a data set holds."""
