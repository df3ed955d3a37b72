from daf_pipeline.report.parts import Published, Section, UnsupportedError


def readout(published: Published) -> Section:
    raise UnsupportedError("No experiment has been read out.")
