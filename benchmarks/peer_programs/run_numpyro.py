"""A non-centred hierarchical logit with a diagonal covariance: NUTS, one chain of 500 + 500."""

from time import perf_counter

import jax
import numpy as np
import numpyro
from numpyro import distributions
from numpyro.infer import MCMC, NUTS

features, person, chosen = (np.load(f"{name}.npy") for name in ("features", "person", "chosen"))
# One block of rows per person runs faster than looking up a person for each row.
position = np.arange(len(person)) - np.searchsorted(person, person)
padded = np.zeros((person.max() + 1, position.max() + 1, features.shape[1]), np.float32)
padded[person, position] = features


def model():
    size = features.shape[1]
    mean = numpyro.sample("mean", distributions.Normal(0, 2).expand([size]))
    spread = numpyro.sample("spread", distributions.HalfNormal(1).expand([size]))
    noise = numpyro.sample("noise", distributions.Normal().expand([int(person.max()) + 1, size]))
    utility = jax.numpy.einsum("hrk,hk->hr", padded, mean + spread * noise)[person, position]
    numpyro.sample("answers", distributions.Bernoulli(logits=utility), obs=chosen.astype(np.float32))


start = perf_counter()
sampler = MCMC(NUTS(model), num_warmup=500, num_samples=500, progress_bar=False)
sampler.run(jax.random.PRNGKey(0))
np.savetxt("means.out", np.asarray(sampler.get_samples()["mean"]))
np.savetxt("seconds.out", [perf_counter() - start])
