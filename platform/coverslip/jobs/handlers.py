"""What runs each kind of job. Named by path, so that the web process never imports torch."""

HANDLERS = {
    "ingest": "coverslip.slides.ingest_jobs.ingest_job",
    "prepare": "coverslip.slides.preparation.prepare_job",
    "import": "coverslip_annotations.regions.importing.import_job",
    "train": "coverslip_inference.runs.tasks.train_job",
    "predict": "coverslip_inference.runs.tasks.predict_job",
    "scan": "coverslip_inference.runs.tasks.scan_job",
    "import-model": "coverslip_inference.runs.tasks.check_import_job",
    "detect": "coverslip_inference.detections.tasks.detect_job",
    "import-predictions": "coverslip_inference.review.importing.import_job",
    "learn-again": "coverslip_inference.review.tasks.learn_again_job",
    "read-study": "coverslip_inference.review.tasks.read_study_job",
    "evaluate": "coverslip_inference.review.tasks.evaluate_job",
    "demo": "coverslip_inference.demo.filling.demo_job",
}
