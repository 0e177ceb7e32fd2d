"""Train Faraday on days and sample it: `python faraday_peer.py DAYS.npz OUT.npz`.

It runs in an environment of its own, with `opensynth-energy` installed, and imports nothing from this project.
The settings are those of OpenSynth's tutorial, with twice its training steps and five times its mixture components.
"""

import sys
import time
from types import SimpleNamespace

import numpy as np
import pytorch_lightning as lightning
import torch
from opensynth.models.faraday import FaradayModel, FaradayVAE
from torch.utils.data import DataLoader

STEPS, BATCH, COMPONENTS = 5000, 200, 50


def with_mixture(vae: FaradayVAE, days: DataLoader, ridge: float = 1e-4) -> FaradayModel:
    """Faraday gives up when a component collapses, so it is tried again with a larger ridge."""
    model = FaradayModel(vae, COMPONENTS, tol=1e-2, max_epochs=100, covariance_reg=ridge)
    try:
        model.train_gmm(SimpleNamespace(train_dataloader=lambda: days))
        torch.distributions.MultivariateNormal(model.gmm_module.means, model.gmm_module.covariances)  # as sampling does
    except ValueError:
        if ridge > 0.1:
            raise
        return with_mixture(vae, days, 10 * ridge)
    return model


def main(source: str, target: str) -> None:
    data = dict(np.load(source))
    lightning.seed_everything(int(data["seed"]))
    centre, spread = data["kwh"].mean(), data["kwh"].std()
    standard = torch.from_numpy((data["kwh"] - centre) / spread)
    labelled = zip(standard, data["month"].tolist(), data["weekday"].tolist(), strict=True)
    days = [{"kwh": kwh, "features": {"month": month, "dayofweek": weekday}} for kwh, month, weekday in labelled]

    started = time.process_time()
    vae = FaradayVAE(class_dim=2, input_dim=standard.shape[1], mse_weight=3)
    trainer = lightning.Trainer(max_steps=STEPS, accelerator="cpu", enable_progress_bar=False)
    trainer.fit(vae, DataLoader(days, BATCH, shuffle=True, drop_last=True))
    model = with_mixture(vae, DataLoader(days, len(days)))
    trained = time.process_time()

    with torch.no_grad():
        drawn = model.sample_gmm(int(data["count"]))
    labels = {name: values.numpy().ravel() for name, values in drawn["features"].items()}
    seconds = [trained - started, time.process_time() - trained]
    kwh = drawn["kwh"].numpy() * spread + centre
    np.savez(target, kwh=kwh, month=labels["month"], weekday=labels["dayofweek"], seconds=seconds)


if __name__ == "__main__":
    main(*sys.argv[1:])
