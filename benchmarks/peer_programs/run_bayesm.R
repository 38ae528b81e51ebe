# rhierMnlRwMixture with one component and default priors: 20,000 draws, of which the first 5,000 are warm-up.
library(bayesm)
set.seed(1)
features <- as.matrix(read.table("features.txt"))
person <- scan("person.txt")
picked <- scan("picked.txt")
width <- nrow(features) / length(picked)
people <- lapply(unique(person), function(h) {
  list(y = picked[person == h], X = features[rep(person == h, each = width), , drop = FALSE])
})
seconds <- system.time(
  fit <- rhierMnlRwMixture(list(p = width, lgtdata = people), list(ncomp = 1), list(R = 20000, keep = 5, nprint = 0))
)[["elapsed"]]
means <- t(sapply(fit$nmix$compdraw, function(draw) draw[[1]]$mu))
write.table(means[-(1:1000), ], "means.out", row.names = FALSE, col.names = FALSE)
write(seconds, "seconds.out")
