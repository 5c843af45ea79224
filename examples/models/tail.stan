// s is a standard normal made of a hundred others, so P(s > 6) = 9.866e-10.
parameters {
  vector[100] x;
}
transformed parameters {
  real s = sum(x) / 10;
}
model {
  x ~ std_normal();
}
