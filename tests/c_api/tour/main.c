//     tour TRAINING_GRAPH LOOP_GRAPH
#include "tour.h"

TF_Status* status;

int main(int argc, char** argv) {
  if (argc != 3) {
    fputs("usage: tour TRAINING_GRAPH LOOP_GRAPH\n", stderr);
    return 2;
  }
  setvbuf(stdout, NULL, _IOLBF, 0);
  status = TF_NewStatus();
  tour_values();
  tour_operations();
  tour_sessions();
  tour_gradients();
  tour_importing(argv[1], argv[2]);
  TF_DeleteStatus(status);
  puts("the end");
  return 0;
}
