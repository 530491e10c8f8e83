name: gsm8k
version: 1.0.0
description: Word problems in the format of GSM8K. Supply the real set with --asset data=FILE.
