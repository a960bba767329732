"""Keys and certificates for a relay and its peers."""

import subprocess


def make_key(sandbox, name="key"):
    """A new shared key's path."""
    sandbox.run("furrow-relay", f"--make-key={name}")
    return sandbox.home / name


class Authority:
    """Signs certificates, and keeps its files in a new folder."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        self._request("authority")

    def _request(self, name, *options):
        subprocess.run(["openssl", "req", "-x509", "-newkey=ed25519", "-nodes", "-days=2",
                        f"-subj=/CN={self.folder.name}-{name}", f"-keyout={name}.key",
                        f"-out={name}.pem", *options],
                       cwd=self.folder, check=True, capture_output=True)

    def issue(self, name, alternative="DNS:sender.invalid", trusting=None):
        """The --tls options of a new certificate, whose holder trusts this authority or another."""
        self._request(name, "-CA=authority.pem", "-CAkey=authority.key",
                      "-addext=basicConstraints=CA:FALSE", f"-addext=subjectAltName={alternative}")
        return [f"--tls-certificate={self.folder}/{name}.pem",
                f"--tls-private-key={self.folder}/{name}.key",
                f"--tls-authority={(trusting or self).folder}/authority.pem"]
