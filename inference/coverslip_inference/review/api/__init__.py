from django.urls import path

from coverslip_inference.review.api import evaluations, reviewing, studies

EVALUATION = "evaluations/<int:evaluation_id>"
PROJECT = "projects/<int:project_id>"
READER = "studies/<int:study_id>/models/<int:model_id>"

urlpatterns = [
    path(f"{PROJECT}/evaluations/", evaluations.EvaluationsView.as_view()),
    path(f"{PROJECT}/comparison/", evaluations.ComparisonView.as_view()),
    path(f"{PROJECT}/charts/", evaluations.ChartsView.as_view()),
    path(f"{PROJECT}/figures/<str:file_name>", evaluations.FiguresView.as_view()),
    path(f"{PROJECT}/predictions/", evaluations.ImportView.as_view()),
    path("models/<int:model_id>/evaluate/", evaluations.EvaluateView.as_view()),
    path("models/<int:model_id>/learn-again/", evaluations.LearnAgainView.as_view()),
    path("models/<int:model_id>/least-sure/", evaluations.LeastSureView.as_view()),
    path(f"{EVALUATION}/", evaluations.EvaluationView.as_view()),
    path(f"{EVALUATION}/queue/", reviewing.QueueView.as_view()),
    path(f"{EVALUATION}/items/<str:key>/picture.jpg", reviewing.PictureView.as_view()),
    path(f"{EVALUATION}/verdicts/", reviewing.VerdictsView.as_view()),
    path(f"{EVALUATION}/summary/", reviewing.SummaryView.as_view()),
    path(f"{EVALUATION}/export/<str:file_name>", reviewing.ExportView.as_view()),
    path(f"{PROJECT}/causes/", reviewing.CausesView.as_view()),
    path(f"{PROJECT}/corrections/", reviewing.CorrectionsView.as_view()),
    path("corrections/<int:correction_id>/", reviewing.CorrectionView.as_view()),
    path(f"{READER}/", studies.ReaderView.as_view()),
    path(f"{READER}/results/", studies.ResultsWithModelView.as_view()),
    path(f"{READER}/cell/", studies.CellWithModelView.as_view()),
    path(f"{READER}/export/<str:file_name>", studies.MatrixWithModelView.as_view()),
]
