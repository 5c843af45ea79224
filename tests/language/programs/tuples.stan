// Tuples as parameters, results and destinations.
functions {
  tuple(real, vector) split(vector x) {
    return (x[1], x[2 : ]);
  }
  real weigh(tuple(real, array[] real) t) {
    return t.1 / 2 * sum(t.2);
  }
}
parameters {
  tuple(real<lower=0>, simplex[3]) pair;
  array[2] tuple(vector<upper=1>[2], tuple(real, real<lower=2>)) nested;
}
transformed parameters {
  tuple(real, vector[2]) parts = split(pair.2);
  real first;
  vector[2] rest;
  (first, rest) = parts;
  (first, rest[2]) = (rest[2], first);
  parts.2[1] = nested[2].2.1;
  array[2] tuple(real, real) made = {(1, first), (pair.1, 2)};
  made[1].1 += nested[1].1[2];
}
model {
  target += -square(pair.1) + weigh((3, {1, 2})) * first + made[1].1 * parts.2[1];
  target += -dot_product(rest, nested[2].1) - nested[1].2.2;
}
