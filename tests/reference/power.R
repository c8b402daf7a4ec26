# Prints the sizes and powers that tests/design/test_power.py expects.
cat(ceiling(power.t.test(delta = 1, sig.level = 0.05 / 20000, power = 0.8, strict = TRUE)$n), "\n")
cat(ceiling(power.t.test(delta = 0.5, sd = 2, power = 0.9, strict = TRUE)$n), "\n")
cat(ceiling(power.t.test(delta = 1, sig.level = 0.05 / 500, power = 0.8, type = "paired", strict = TRUE)$n), "\n")
cat(power.t.test(n = 40, delta = 1, sig.level = 0.05 / 20000, strict = TRUE)$power, "\n")
