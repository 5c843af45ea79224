// The program's own functions: overloads, recursion, and each special suffix.
functions {
  real later(real x);
  real twice(real x) {
    return 2 * x;
  }
  int twice(int n) {
    return 2 * n + 1;
  }
  vector twice(vector x) {
    return x + later(x[1]);
  }
  real later(real x) {
    return twice(x) - 1;
  }
  real power(real x, int n) {
    if (n == 0) {
      return 1;
    }
    return x * power(x, n - 1);
  }
  real halved(real x) {
    return x / 2;
  }
  real first_halved(data array[] real x) {
    return x[1] / 2;
  }
  real tent_lpdf(real y, real centre, real width) {
    return double_exponential_lupdf(y | centre, width) - y ^ 2;
  }
  real counts_lpmf(array[] int y, real rate) {
    return poisson_lupmf(y | rate);
  }
  real flat_lpdf(real y) {
    return -y ^ 4;
  }
  void shrink_lp(vector x, real scale) {
    if (rows(x) == 0) {
      return;
    }
    x ~ normal(0, scale);
    target += -scale;
  }
  real lifted_lp(real x) {
    target += -square(x);
    return x + 1;
  }
  real positive_jacobian(real x) {
    jacobian += x;
    return exp(x);
  }
  real part_lpmf(array[] int y, int start, int end, vector eta, real shift) {
    return bernoulli_logit_lupmf(y | eta[start : end] + shift);
  }
  vector job(vector shared, vector own, data array[] real x, data array[] int n) {
    return head(shared, n[1]) * own[1] * x[1];
  }
}
transformed data {
  array[2, 1] real xs = {{0.5}, {-2}};
  array[2, 1] int ns = {{1}, {2}};
}
parameters {
  real a;
  real raw;
  vector[3] v;
}
transformed parameters {
  real scale = positive_jacobian(raw);
  real lifted = lifted_lp(a);
  array[5] real called = {twice(a), twice(3) / 2, power(a, 5), halved(3), first_halved({3})};
  vector[3] shifted = twice(v);
  vector[3] mapped = map_rect(job, v, {[a]', [scale]'}, xs, ns);
}
model {
  a ~ tent(v[1], scale);
  raw ~ flat();
  {1, 0, 4} ~ counts(scale);
  target += tent_lupdf(lifted | 0, 2) + counts_lpmf({2} | 2 * scale);
  shrink_lp(shifted, scale);
  shrink_lp(v[2 : 1], scale);
  target += reduce_sum(part_lupmf, {1, 0, 1}, 1, v, a);
  target += reduce_sum_static(part_lpmf, {0, 1}, 2, v, raw);
  target += -dot_self(mapped) + called[3];
}
