// Control flow on parameters, with sides that are undefined where they are not taken.
functions {
  real signed_root(real x) {
    if (x > 0) {
      return sqrt(x);
    } else {
      return -sqrt(-x);
    }
  }
  real huber(real x) {
    if (x < -0.5) return -x - 0.25;
    if (x > 0.5) return x - 0.25;
    return x * x;
  }
  real first_positive(vector x) {
    for (i in 1 : rows(x)) {
      if (x[i] > 0) return log(x[i]) + i;
    }
    return 0;
  }
  real checked(real x) {
    if (!(x > 0)) {
      reject("not positive: ", x);
    }
    return log(x);
  }
}
parameters {
  vector[4] x;
  real<lower=0> s;
}
transformed parameters {
  vector[4] y = x;
  real total = 0;
  real before_negative = 0;
  array[2] vector[2] pair = {x[1 : 2], x[3 : 4]};
  for (i in 1 : 4) {
    if (x[i] > 0) {
      y[i] = log(x[i]);
      if (x[i] > s / 2) {
        y = y * 2;
        total += y[i];
      }
    } else if (x[i] > -0.5 && log(-x[i]) < -1) {
      y[i] = signed_root(x[i]);
    } else {
      total -= huber(x[i]);
    }
  }
  for (i in 1 : 4) {
    if (abs(x[i]) < 0.3) continue;
    if (x[i] < 0) break;
    before_negative += sqrt(x[i]);
  }
  if (x[1] < x[2]) {
    pair[1] = pair[2];
    pair[2, 1] = s;
  } else {
    pair[ : , 2] = {s, -s};
  }
  vector[2] chosen = x[3] > 0 || x[4] > 0 ? pair[1] : -pair[2];
}
model {
  int count = 0;
  for (i in 1 : 4) {
    if (x[i] > 0) {
      count += i;
      x[i] ~ gamma(2, s);
    } else {
      target += signed_root(x[i]) * huber(s * x[i]);
    }
  }
  target += s * (count / 2 + count % 3 + (-count) %/% 3);
  target += first_positive(x) + checked(s) + total + before_negative;
  target += -dot_self(y) - dot_self(chosen);
}
