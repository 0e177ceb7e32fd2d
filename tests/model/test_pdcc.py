import pytest
import torch
from torch.distributions import MultivariateNormal

from app.model.pdcc import Evidence, Pdcc

SLOTS, PATTERNS, XI = 10, 13, 0.01
OBSERVED = torch.tensor([True, False, True, True, False, True, True, True, False, True])


@pytest.fixture
def parts():
    torch.manual_seed(0)
    patterns = torch.nn.functional.normalize(torch.randn(PATTERNS, SLOTS).double(), dim=1)
    return torch.randn(SLOTS).double(), torch.rand(PATTERNS).double() + 0.1, patterns


def covariance_of(scales, patterns):
    return patterns.T @ torch.diag(scales**2) @ patterns + XI * torch.eye(SLOTS, dtype=torch.double)


def conditional_of(mean, covariance, values):
    gain = covariance[~OBSERVED][:, OBSERVED] @ covariance[OBSERVED][:, OBSERVED].inverse()
    shrunk = covariance[~OBSERVED][:, ~OBSERVED] - gain @ covariance[OBSERVED][:, ~OBSERVED]
    return mean[~OBSERVED] + gain @ (values - mean)[OBSERVED], shrunk


@pytest.mark.parametrize("gradient", [False, True])
@pytest.mark.parametrize("dtype", [torch.float, torch.double])
@pytest.mark.parametrize("observed", [OBSERVED, torch.ones(SLOTS, dtype=torch.bool)])
def test_density_is_the_marginal_of_the_observed_slots(parts, observed, dtype, gradient):
    mean, scales, patterns = parts
    values, blur = torch.randn(300, SLOTS).double(), torch.rand(SLOTS).double()
    covariance = covariance_of(scales, patterns) + torch.diag(blur)
    expected = MultivariateNormal(mean[observed], covariance[observed][:, observed]).log_prob(values[:, observed])

    evidence = Evidence(values.masked_fill(~observed, torch.nan).to(dtype), observed, blur.to(dtype))
    found = Pdcc(*(part.to(dtype).requires_grad_(gradient) for part in parts), XI).log_prob(evidence)
    torch.testing.assert_close(found, expected.to(dtype))


def test_written_out_gradient_matches_finite_differences(parts):
    evidence = Evidence(torch.randn(3, SLOTS).double(), torch.stack([OBSERVED, ~OBSERVED, OBSERVED | True]))
    inputs = [part.requires_grad_() for part in parts]
    assert torch.autograd.gradcheck(lambda *given: Pdcc(*given, XI).log_prob(evidence), inputs)


def test_conditional_is_the_schur_complement(parts):
    values = torch.randn(SLOTS).double()
    expected_mean, expected_covariance = conditional_of(parts[0], covariance_of(*parts[1:]), values)
    mean, sd = Pdcc(*parts, XI).conditional(Evidence(values, OBSERVED))
    torch.testing.assert_close(mean[~OBSERVED], expected_mean)
    torch.testing.assert_close(sd[~OBSERVED] ** 2, expected_covariance.diag())


def test_samples_have_the_whole_covariance_and_follow_the_evidence(parts):
    # A sample is linear in its noise, so unit vectors give its covariance exactly.
    pdcc, noise = Pdcc(*parts, XI), torch.eye(PATTERNS + SLOTS).double()
    spread = pdcc.rsample(noise) - parts[0]
    torch.testing.assert_close(spread.T @ spread, covariance_of(*parts[1:]))

    values = torch.randn(SLOTS).double()
    mean, covariance = conditional_of(parts[0], covariance_of(*parts[1:]), values)
    spread = pdcc.rsample(noise, Evidence(values, OBSERVED))[:, ~OBSERVED] - mean
    torch.testing.assert_close(spread.T @ spread, covariance)
