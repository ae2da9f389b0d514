"""Downloads from Hugging Face, with timeouts that its HTTP client can keep."""

from huggingface_hub import constants, hf_hub_download, snapshot_download

__all__ = ["hf_hub_download", "snapshot_download"]

# People set these to a huge number to mean no limit, and httpx2 2.19 cannot connect with one of over 24 days.
_LONGEST_TIMEOUT = 86400
constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_TIMEOUT)
constants.HF_HUB_DOWNLOAD_TIMEOUT = min(constants.HF_HUB_DOWNLOAD_TIMEOUT, _LONGEST_TIMEOUT)
