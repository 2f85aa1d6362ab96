import io
import tarfile


def packed(files):
    """A .tar.gz of these files, by name."""
    with tarfile.open(fileobj=(packing := io.BytesIO()), mode="w:gz") as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return packing.getvalue()
