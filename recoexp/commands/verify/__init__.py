"""`recoexp verify`: whether two result folders agree."""
