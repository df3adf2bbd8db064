// One of the functions by which an MPI says that it takes a GPU's memory. The compiler is told its name.
int QUERY(void) { return 1; }
