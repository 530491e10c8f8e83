name: extism-plugin
description: A stock Extism plugin that speaks the ABI without an SDK
