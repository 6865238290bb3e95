// Every rank prints the sum of all ranks, and how many share its memory.
// With the argument "abort" or "vanish", the last rank does that instead.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Over TCP, MPICH 4.0 hangs in MPI_Finalize under any launcher if one rank gets through its farewells before another
// has begun its own. It cannot when each has talked to every other, and none answers until it is in there too.
static void fall_silent_together(int size) {
  char sent[size], received[size];
  MPI_Alltoall(memset(sent, 0, size), 1, MPI_CHAR, received, 1, MPI_CHAR, MPI_COMM_WORLD);
  sleep(2);
}

// Libraries copy a large message straight out of the other process, which takes more rights than a small one.
static int addends[1 << 17], sums[1 << 17];

int main(int argc, char **argv) {
  int rank, size, neighbours;
  char host[256];
  MPI_Comm node;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (argc > 1 && rank == size - 1) {
    if (strcmp(argv[1], "abort") == 0) MPI_Abort(MPI_COMM_WORLD, 7);
    _exit(3);
  }
  addends[0] = rank;
  MPI_Allreduce(addends, sums, sizeof sums / sizeof *sums, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_size(node, &neighbours);
  gethostname(host, sizeof host);
  printf("rank %d of %d, one of %d on %s: sum %d\n", rank, size, neighbours, host, sums[0]);
  if (getenv("OVER_TCP")) fall_silent_together(size);
  return MPI_Finalize();
}
