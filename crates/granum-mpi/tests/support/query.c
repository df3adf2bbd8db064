// A query by which an MPI library reports that it is GPU-aware. The macro QUERY supplies its name.
int QUERY(void) { return 1; }
