// Control flow on data.
transformed data {
  array[5] int y = {3, 0, 2, 7, 1};
  int n = 27;
  int steps = 0;
  while (n != 1) {
    n = n % 2 ? 3 * n + 1 : n %/% 2;
    steps += 1;
  }
}
parameters {
  vector[5] x;
}
transformed parameters {
  vector[5] state;
  real skipped = 0, stopped = 0;
  state[1] = x[1];
  for (t in 2 : 5) {
    state[t] = tanh(state[t - 1]) * 0.5 + x[t];
  }
  for (i in 1 : 5) {
    if (y[i] == 0) continue;
    for (j in i : 5) {
      if (y[j] > 5) break;
      else if (j == i) skipped += x[j];
      else skipped -= x[i] * x[j];
    }
  }
  {
    int i = 0;
    while (1) {
      i += 1;
      if (i <= 5 && y[i] < 3) continue;
      if (i > 5 || y[i] == 9) break;
      stopped += x[i] * i;
    }
  }
}
model {
  int last = 2;
  for (i in 3 : 2) {
    reject("an empty loop ran");
  }
  for (count in y) {
    count ~ poisson_log(state[last]);
  }
  profile("prior") {
    x ~ std_normal();
  }
  target += -steps / 100.0 * square(skipped - stopped);
}
generated quantities {
  int collatz = steps;
  int largest = 1;
  int positives = 0;
  real halvings = abs(x[1]) * 100;
  for (i in 2 : 5) {
    if (x[i] > x[largest]) largest = i;
    positives += x[i] > 0;
  }
  while (halvings > 1) {
    halvings /= 2;
  }
  real best = x[largest];
}
