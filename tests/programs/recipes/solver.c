#include <mpi.h>

int *volatile grid;

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Barrier(MPI_COMM_WORLD);
    return *grid;
}
