// Writes, to the folder that it is given, the run that check_tensorboard.py expects.
#include <cmath>

#include "ebb/summary.h"

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  ebb::SummaryWriter first(argv[1]);
  for (int step = 0; step < 8; ++step) first.scalar("train/loss", 8 - step, step);
  first.histogram("weights", ebb::Tensor({2, 3}, {-2, 0, 0, 1, 5, 6}), 0, 4);
  first.histogram("constant", ebb::Tensor({2}, {3.0, 3.0}), 0);
  first.histogram("diverged", ebb::Tensor({2}, {NAN, INFINITY}), 0);

  ebb::SummaryWriter resumed(argv[1], {.resume_at = 5});
  resumed.scalar("train/loss", 0.5, 5);
  resumed.scalar("train/loss", 0, 6);
}
