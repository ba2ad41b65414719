"""Sessions with attachments, and zips as other programs or careless hands leave them."""

import hashlib
import json
import struct
import zipfile
import zlib

from dsh_companion.core.dsh import attachments


def png(shade=200, size=32):
    def chunk(kind, content):
        return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))

    rows = (b"\0" + bytes([shade, 60, 60]) * size) * size
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", size, size, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


def image_block(home, content):
    about = _store(home, content, attachments.image_path)
    return {
        "type": "image",
        "attachment": about | {"mediaType": "image/png", "width": 32, "height": 32, "name": "截图.png"},
    }


def upload_block(home, content, name):
    about = _store(home, content, attachments.upload_path)
    _store(home, content, lambda home, digest: attachments.upload_names_folder(home, digest) / name)
    return {"type": "file", "attachment": about | {"name": name}}


def _store(home, content, path_of):
    digest = hashlib.sha256(content).hexdigest()
    path_of(home, digest).parent.mkdir(parents=True, exist_ok=True)
    path_of(home, digest).write_bytes(content)
    return {"attachmentId": f"sha256:{digest}", "bytes": len(content)}


def attach(home, log, *blocks, text="Look at this"):
    with log.turn([{"type": "text", "text": text}, *blocks]):
        log.reply("I see it")
    return log.save(home)


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_zip(path, files):
    """A key is a name, kept as it is spelled, or a `ZipInfo`."""
    with zipfile.ZipFile(path, "w") as archive:
        for key, content in files.items():
            info = key if isinstance(key, zipfile.ZipInfo) else zipfile.ZipInfo()
            info.filename = info.filename if info is key else key
            archive.writestr(info, content, zipfile.ZIP_DEFLATED)
    return path


def with_fresh_checksums(files):
    manifest = json.loads(files["manifest.json"])
    manifest["files"] = {
        name: {"bytes": len(content), "sha256": hashlib.sha256(content).hexdigest()}
        for name, content in files.items()
        if name != "manifest.json"
    }
    return files | {"manifest.json": json.dumps(manifest).encode()}


def json_lines(*values):
    return b"".join(json.dumps(value).encode() + b"\n" for value in values)
